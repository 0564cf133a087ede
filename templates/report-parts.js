// Small parts. Text only ever enters the page as text, so nothing in a case can act as markup.
const byId = (id) => document.getElementById(id);
const count = (number) => number.toLocaleString("en");

function add(parent, tag, text = "", className = "") {
  const node = parent.appendChild(document.createElement(tag));
  node.textContent = text;
  node.className = className;
  return node;
}

function draw(parent, tag, attributes, text = "") {
  const node = parent.appendChild(document.createElementNS(document.querySelector("svg").namespaceURI, tag));
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return node;
}

function addCopyButton(parent, label, text) {
  const button = add(parent, "button", label, "copy");
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(text);
      button.textContent = byId("said").textContent = "Copied";
      setTimeout(() => (button.textContent = label), 2000);
    } catch {
      prompt("This browser keeps the page from copying. Copy it from here:", text);
    }
  });
  return button;
}
