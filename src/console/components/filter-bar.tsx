import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { usePathname } from 'wouter-preact/use-browser-location';
import { FIRST_PAGES, type FilterKey, shortenId } from '../addresses.ts';
import { goTo, useAddress, useParameters } from '../navigation.ts';
import { useFilterValues } from '../polling.ts';
import { GAP_STATES, SEVERITIES } from '../totals.ts';

// Shows the filters of a page. Their only state is the address, so a link reproduces the view.

type Key = FilterKey | 'since';

const LABELS: Record<Key, string> = {
  name: 'Policy',
  cluster: 'Cluster',
  namespace: 'Namespace',
  selector: 'Cluster labels',
  severity: 'Severity',
  category: 'Category',
  state: 'State',
  since: 'Since',
};

const CHOICE_TITLES = new Map([
  ['Findings', 'With findings'],
  ['now', 'Now'],
]);

interface FieldProps {
  name: Key;
  label: string;
  value: string;
  values: readonly string[];
}

function Choice({ name, label, value, values }: FieldProps): JSX.Element {
  return (
    <label class={value ? 'field set' : 'field'}>
      <span>{label}</span>
      <select name={name} value={value}>
        <option value="">{name === 'since' ? '15m' : 'All'}</option>
        {[...new Set(value ? [...values, value] : values)].map((it) => (
          <option key={it} value={it}>
            {CHOICE_TITLES.get(it) ?? it}
          </option>
        ))}
      </select>
    </label>
  );
}

/** It offers its values and also takes others, such as `prod-*`. There may be thousands, so they wait for the focus. */
function Suggestions({ name, label, value, values }: FieldProps): JSX.Element {
  const [draft, setDraft] = useState(value);
  const [isUsed, setIsUsed] = useState(false);
  useEffect(() => setDraft(value), [value]);
  return (
    <label class={value ? 'field set' : 'field'}>
      <span>{label}</span>
      <input
        name={name}
        list={`values-${name}`}
        placeholder="All"
        autocomplete="off"
        autocapitalize="off"
        spellcheck={false}
        value={draft}
        onFocus={() => setIsUsed(true)}
        onInput={(event) => setDraft(event.currentTarget.value)}
      />
      <datalist id={`values-${name}`}>{isUsed && values.map((it) => <option key={it} value={it} />)}</datalist>
    </label>
  );
}

export function FilterBar({ keys, nameLabel }: { keys: readonly Key[]; nameLabel?: string }): JSX.Element {
  const { q, ...rest } = useParameters([...keys, 'q']);
  const filter: Partial<Record<Key, string>> = rest;
  const [path, changeAddress, known] = [usePathname(), useAddress(), useFilterValues()];
  const [isOpen, setIsOpen] = useState(false);
  const values: Record<Key, readonly string[] | undefined> = {
    name: known?.policies.map((id) => (/^Selection\/[^/]+$/.test(id) ? shortenId(id) : id)),
    cluster: known?.clusters,
    namespace: known?.namespaces,
    selector: known?.labels,
    severity: SEVERITIES,
    category: known?.categories,
    state: ['Findings', 'Clean', ...GAP_STATES],
    since: ['now', '1h', '24h'],
  };
  const count = Object.keys(filter).length;

  function apply({ target }: Event): void {
    const { name, value } = target as HTMLInputElement;
    goTo(changeAddress({ ...FIRST_PAGES, [name]: value }));
  }

  return (
    <form
      class={isOpen ? 'filters open' : 'filters'}
      aria-label="Filters"
      onChange={apply}
      onSubmit={(event) => event.preventDefault()}
    >
      <button type="button" class="toggle" aria-expanded={isOpen} onClick={() => setIsOpen(!isOpen)}>
        Filters{count > 0 && ` (${count})`}
      </button>
      {keys.map((key) => {
        const Field = ['severity', 'category', 'state', 'since'].includes(key) ? Choice : Suggestions;
        const label = (key === 'name' && nameLabel) || LABELS[key];
        return <Field key={key} name={key} label={label} value={filter[key] ?? ''} values={values[key] ?? []} />;
      })}
      {(count > 0 || q) && <a href={path}>Clear</a>}
    </form>
  );
}
