import { useEffect, useState } from "preact/hooks";
import { address, here, type Query } from "../app/address.js";
import { refresh } from "../app/use-api.js";

/** Links that set one part of the address. The first choice is the default. */
export function Tabs({
  name,
  label,
  choices,
}: {
  name: string;
  label: string;
  choices: Record<string, string>;
}) {
  const chosen = address.use().query[name] ?? Object.keys(choices)[0];
  return (
    <nav class="tabs" aria-label={label}>
      {Object.entries(choices).map(([value, text]) => (
        <a
          key={value}
          href={here({ [name]: value, after: null })}
          aria-current={value === chosen || undefined}
        >
          {text}
        </a>
      ))}
    </nav>
  );
}

interface Field {
  readonly name: string;
  readonly label: string;
  readonly suggestions?: readonly string[] | undefined;
  readonly isWide?: boolean;
}

/** A form whose fields are parts of the address. */
export function Filters({ fields }: { fields: Field[] }) {
  const { query } = address.use();
  const none = Object.fromEntries(fields.map(({ name }) => [name, null]));

  function submit(event: SubmitEvent) {
    event.preventDefault();
    const given = Object.fromEntries(new FormData(event.target as HTMLFormElement)) as Query;
    const next = here({ ...given, after: null });
    if (next === location.hash) refresh();
    else location.hash = next;
  }

  return (
    <form class="filters" onSubmit={submit}>
      {fields.map((field) => (
        <Input key={field.name} {...field} value={query[field.name] ?? ""} />
      ))}
      <div class="buttons">
        <button type="submit" class="primary">
          Search
        </button>
        {fields.some(({ name }) => query[name]) && (
          <a class="button" href={here({ ...none, after: null })}>
            Clear
          </a>
        )}
      </div>
    </form>
  );
}

function Input({ name, label, suggestions, isWide, value }: Field & { value: string }) {
  const [typed, setTyped] = useState(value);
  useEffect(() => setTyped(value), [value]);
  return (
    <label class={isWide ? "wide" : undefined}>
      {label}
      <input
        name={name}
        value={typed}
        onInput={({ currentTarget }) => setTyped(currentTarget.value)}
        list={suggestions && `${name}-suggestions`}
        autocomplete="off"
        autocapitalize="off"
        spellcheck={false}
      />
      {suggestions && (
        <datalist id={`${name}-suggestions`}>
          {[...new Set(suggestions)].map((one) => (
            <option key={one} value={one} />
          ))}
        </datalist>
      )}
    </label>
  );
}
