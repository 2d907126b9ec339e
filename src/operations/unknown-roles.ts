import { oneLine } from "../platform/text.ts";
import { readConfig } from "../project/config.ts";
import { FILES } from "../project/layout.ts";
import { listRoles } from "../session/roles.ts";

/** Settings under a misspelt role would be passed over in silence. They are no error: its file may be yet to come. */
export function unknownRolesWarning(dir: string): string | undefined {
  const known = listRoles(dir);
  const unknown = Object.keys(readConfig(dir).roles).filter((name) => !known.includes(name));
  if (unknown.length === 0) return undefined;
  const names = oneLine(unknown.map((name) => `roles.${name}`).join(", "));
  return `${FILES.config} has ${names}, but there is no such role. The roles are ${known.join(", ")}.`;
}
