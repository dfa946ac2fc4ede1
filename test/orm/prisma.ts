import { PrismaPg } from "@prisma/adapter-pg";
import { getPrismaClient } from "@prisma/client/runtime/client";
import type pg from "pg";

/**
 * Prisma's real client, configured here instead of by `prisma generate`. The command's package is
 * 200 MB, and downloads an engine from outside the registry as it is installed.
 */
const PrismaClient = getPrismaClient({
  activeProvider: "postgresql",
  clientVersion: "7",
  engineVersion: "",
  previewFeatures: [],
  inlineSchema: `
    datasource db {
      provider = "postgresql"
    }
    model entry {
      id   String @id
      note String
    }`,
  runtimeDataModel: {
    models: {
      entry: {
        dbName: null,
        fields: ["id", "note"].map((name) => ({ name, kind: "scalar", type: "String" })),
      },
    },
    enums: {},
    types: {},
  },
  // Three zero counts: no query plan is shared between different values.
  parameterizationSchema: { strings: [], graph: "AAAA" },
  compilerWasm: {
    importName: "./query_compiler_fast_bg.js",
    getRuntime: () => import("@prisma/client/runtime/query_compiler_fast_bg.postgresql.mjs"),
    async getQueryCompilerWasmModule() {
      const { wasm } = await import(
        "@prisma/client/runtime/query_compiler_fast_bg.postgresql.wasm-base64.mjs"
      );
      return new WebAssembly.Module(Buffer.from(wasm, "base64"));
    },
  },
});

export function prismaOn(pool: pg.Pool) {
  // The limits are Prisma's own, raised for a busy machine.
  return new PrismaClient({
    adapter: new PrismaPg(pool),
    transactionOptions: { maxWait: 30_000, timeout: 30_000 },
  });
}
