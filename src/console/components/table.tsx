import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';
import { formatCsv } from '../../report/csv.ts';
import { formatNumber } from '../format.ts';
import { useAddress, useParameters } from '../navigation.ts';

// Shows a list as a table, in pages, and as a CSV file. On a narrow screen each row becomes a block of labelled values.

export interface Column<Row> {
  title: string;
  /** `number` aligns to the right, `wide` is left out on a narrow screen, and `text` takes the spare width. */
  class?: string;
  render: (row: Row) => ComponentChildren;
}

interface TableProps<Row> {
  rows: readonly Row[];
  /** The first names the row. One that is false is left out. */
  columns: readonly (Column<Row> | false)[];
  /** With a stable key, a row keeps the focus and what is unfolded in it when the list changes. */
  identify: (row: Row) => string;
  /** The rows after this many wait for a click. */
  shown?: number;
}

export function Table<Row>({ rows, columns, identify, shown = 200 }: TableProps<Row>): JSX.Element {
  const [isUnfolded, setIsUnfolded] = useState(false);
  const present = columns.filter((column) => column !== false);
  return (
    <>
      <table class="list">
        <thead>
          <tr>
            {present.map((column) => (
              <th key={column.title} scope="col" class={column.class}>
                <span>{column.title}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {(isUnfolded ? rows : rows.slice(0, shown)).map((row) => (
            <tr key={identify(row)}>
              {present.map(({ title, class: name, render }, at) =>
                at === 0 ? (
                  <th key={title} scope="row" class={name}>
                    {render(row)}
                  </th>
                ) : (
                  <td key={title} class={name} data-label={title}>
                    {render(row)}
                  </td>
                ),
              )}
            </tr>
          ))}
        </tbody>
      </table>
      {rows.length > shown && (
        <p class="pager">
          <button type="button" onClick={() => setIsUnfolded(!isUnfolded)}>
            {isUnfolded ? `Show the first ${shown}` : `Show all ${formatNumber(rows.length)}`}
          </button>
        </p>
      )}
    </>
  );
}

/** A cursor only leads forward. The browser's Back button leads to the page before. */
export function Pager({
  next,
  parameter = 'cursor',
}: {
  next?: string;
  parameter?: 'cursor' | 'runs';
}): JSX.Element | null {
  const cursor = useParameters([parameter])[parameter];
  const changeAddress = useAddress();
  if (!cursor && !next) return null;
  // The link is gone while the next page loads, so the focus needs another place.
  const keepFocus = (): void => document.getElementById('main')?.focus({ preventScroll: true });
  return (
    <p class="pager">
      {cursor && (
        <a class="button" href={changeAddress({ [parameter]: undefined })} onClick={keepFocus}>
          First page
        </a>
      )}
      {next && (
        <a class="button" href={changeAddress({ [parameter]: next })} onClick={keepFocus}>
          Next page
        </a>
      )}
    </p>
  );
}

interface CsvButtonProps {
  name: string;
  header: readonly string[];
  listRows: () => readonly (readonly (string | number | undefined)[])[];
}

export function CsvButton({ name, header, listRows }: CsvButtonProps): JSX.Element {
  function save(): void {
    const text = formatCsv([header, ...listRows().map((cells) => cells.map((cell) => cell ?? ''))]);
    const href = URL.createObjectURL(new Blob([text], { type: 'text/csv' }));
    Object.assign(document.createElement('a'), { href, download: `${name}.csv` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
  return (
    <button type="button" aria-label={`CSV of these ${name}`} onClick={save}>
      CSV
    </button>
  );
}

export const OBJECT_COLUMN: Column<{ kind: string; name: string }> = {
  title: 'Object',
  class: 'name',
  render: ({ kind, name }) => (
    <>
      <span class="muted">{kind}</span> <b>{name}</b>
    </>
  ),
};
