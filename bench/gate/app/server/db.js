import { mkdirSync } from "node:fs";
import sqlite from "node-sqlite3-wasm";

const dir = process.env.DATA_DIR ?? "data";
mkdirSync(dir, { recursive: true });

export const db = new sqlite.Database(`${dir}/office.db`);

export function table(name, columns) {
  db.exec(`CREATE TABLE IF NOT EXISTS ${name} (id INTEGER PRIMARY KEY, ${columns.join(" TEXT, ")} TEXT)`);
}
