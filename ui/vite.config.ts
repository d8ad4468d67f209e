import { defineConfig } from "vite";

// One classic script and one style sheet with fixed names: the server sends them as they are, and
// `show --format html` inlines them.
export default defineConfig({
  build: {
    outDir: "../src/unspool/views/inspector/static",
    emptyOutDir: true,
    cssCodeSplit: false,
    modulePreload: false,
    chunkSizeWarningLimit: 600,
    license: { fileName: "licenses.txt" },
    rolldownOptions: {
      input: "src/main.tsx",
      output: {
        format: "iife",
        entryFileNames: "inspector.js",
        assetFileNames: "inspector[extname]",
      },
    },
  },
});
