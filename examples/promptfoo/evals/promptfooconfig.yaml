prompts:
  - "A customer asks: {{question}}"
providers:
  - file://agent.mjs
tests:
  - description: refund
    vars:
      question: Can I get a refund?
    assert:
      - type: javascript
        value: file://states-facts.mjs
        metric: states-facts
        config:
          facts: [30 days]
  - description: shipping
    vars:
      question: How long does shipping take?
    assert:
      - type: javascript
        value: file://states-facts.mjs
        metric: states-facts
        config:
          facts: [2 days, tracking]
  - description: warranty
    vars:
      question: Is there a warranty?
    assert:
      - type: javascript
        value: file://states-facts.mjs
        metric: states-facts
        config:
          facts: [12 months]
