import { useState } from "react";
import { ApiError } from "../lib/api.js";

/** A button, after a field if there is a `label`. */
export function Form({ label, button, onSubmit }) {
  const [value, setValue] = useState("");
  const [error, setError] = useState();

  async function submit(event) {
    event.preventDefault();
    setValue("");
    try {
      await onSubmit(value);
    } catch (thrown) {
      if (!(thrown instanceof ApiError)) throw thrown;
      setError(thrown.message);
    }
  }

  return (
    <form onSubmit={submit}>
      {label && (
        <label>
          {label} <input value={value} onChange={(event) => setValue(event.target.value)} />
        </label>
      )}
      <button type="submit">{button}</button>
      {error && <span role="alert">{error}</span>}
    </form>
  );
}
