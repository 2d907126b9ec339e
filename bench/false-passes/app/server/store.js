import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export const emptyData = () => ({ users: [{ name: "Morgan", role: "admin" }], sessions: [], tasks: [], nextId: 1 });

export function openStore(dir) {
  mkdirSync(dir, { recursive: true });
  const file = join(dir, "board.json");
  const saved = existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : {};
  const data = { ...emptyData(), ...saved };
  function save() {
    writeFileSync(`${file}.tmp`, JSON.stringify(data));
    renameSync(`${file}.tmp`, file);
  }
  return { data, save };
}
