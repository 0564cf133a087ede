import { defineConfig } from "evalite/config";
import { createInMemoryStorage } from "evalite/in-memory-storage";

// The default storage is SQLite, whose driver needs an install script.
export default defineConfig({ storage: () => createInMemoryStorage() });
