import { escapeText } from '../../model/text.ts';

// All of the page is written with the `html` template, which escapes every value that is not itself markup. So a name,
// a message or a description stays text, in an element or in a quoted attribute, without its caller doing anything.

/** Only `html` makes one from values. Construct one directly only from a constant, such as the style sheet. */
export class Markup {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

/** `false` and `undefined` show nothing, and a number is shown with commas between its thousands. */
export type Content = Markup | string | number | false | undefined | readonly Content[];

/** GitHub Actions would take `::` at the start of a line for a command. */
const SPECIAL = /[&<>"']|:(?=:)/g;

function render(content: Content): string {
  if (content === false || content === undefined) return '';
  if (content instanceof Markup) return content.text;
  if (typeof content === 'number') return formatNumber(content);
  if (typeof content === 'string') return escapeText(content).replace(SPECIAL, (sign) => `&#${sign.charCodeAt(0)};`);
  return content.map(render).join('');
}

/** The template's own indentation is left out. Control characters in values are spelled out, as on a terminal. */
export function html(literals: TemplateStringsArray, ...values: Content[]): Markup {
  return new Markup(literals.map((literal, at) => literal.replace(/\n +/g, '\n') + render(values[at])).join(''));
}

function formatNumber(count: number): string {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ',');
}

/** Returns a number with its noun, such as `1 finding` or `20,000 findings`. */
export function formatQuantity(count: number, noun: string, plural = `${noun}s`): string {
  return `${formatNumber(count)} ${count === 1 ? noun : plural}`;
}

/** Shows an RFC 3339 time to the minute, such as `2026-03-01 09:30 UTC`. */
export function renderTime(time: string): Markup {
  return html`<time datetime="${time}">${time.replace(/T(\d\d:\d\d).*Z$/, ' $1 UTC')}</time>`;
}

/** Descriptions are wrapped by hand, so a line break ends a paragraph only after a sentence, or before a list's item. */
const PARAGRAPH_BREAK = /(?<=[.:\n])\n|\n(?= *(?:[-*]|\d+\.) )/;

/** Returns the paragraphs of a description or a remedy, in which backticks mark code. */
export function renderProse(text: string): Markup[] {
  const markCode = (part: string, at: number): Content => (at % 2 ? html`<code>${part}</code>` : part);
  const paragraphs = text.split(PARAGRAPH_BREAK).map((paragraph) => paragraph.replace(/\s+/g, ' ').trim());
  return paragraphs.filter(Boolean).map((paragraph) => html`<p>${paragraph.split(/`([^`]+)`/).map(markCode)}</p>`);
}

/** No list but that of the findings is longer than this, so that the page of any fleet still opens. */
const MAX_ITEMS = 5000;

interface ListOptions<T> {
  /** How many items are in view before the reader opens the rest. */
  shown: number;
  /** It is in the plural. */
  noun: string;
  renderItems: (items: readonly T[]) => Markup;
}

/** Shows the first items, and folds the others into an element that opens without JavaScript. */
export function renderFoldedList<T>(items: readonly T[], { shown, noun, renderItems }: ListOptions<T>): Content {
  if (items.length === 0) return undefined;
  if (items.length <= shown + 2) return renderItems(items);
  const omitted = items.length - MAX_ITEMS;
  return html`${renderItems(items.slice(0, shown))}
    <details><summary>${items.length - shown} more ${noun}</summary>
      <div class="lazy">${renderItems(items.slice(shown, MAX_ITEMS))}</div>
      ${omitted > 0 && html`<p class="note">The last ${omitted} are not listed. <code>-o json</code> has every result.</p>`}
    </details>`;
}
