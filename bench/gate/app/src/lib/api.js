import { useCallback, useEffect, useState } from "react";

export class ApiError extends Error {}

export async function send(method, path, body) {
  const headers = { "content-type": "application/json" };
  const response = await fetch(path, { method, headers, body: body && JSON.stringify(body) });
  const result = await response.json();
  if (!response.ok) throw new ApiError(result.error);
  return result;
}

export function useItems(path) {
  const [items, setItems] = useState();
  const reload = useCallback(async () => setItems(await send("GET", path)), [path]);
  useEffect(() => void reload(), [reload]);
  return [items, reload];
}
