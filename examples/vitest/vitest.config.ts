import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["evals/**/*.eval.ts"],
    // Vitest otherwise cuts each `$name` at 40 characters, and long names collide.
    chaiConfig: { truncateThreshold: 0 },
  },
});
