import { type ComponentChildren, createContext, type JSX } from 'preact';
import { useContext, useEffect, useId } from 'preact/hooks';
import type { Filter } from '../addresses.ts';
import type { Answer } from '../api.ts';
import { formatClock, formatMoment, formatRelative } from '../format.ts';

// These are the parts that every page is built from.

export const SessionContext = createContext<Answer<'session'> | undefined>(undefined);

/** What the page is narrowed to. The links on it keep that. */
export const FilterContext = createContext<Filter>({});

/** The server's time. Ages count from it, because the browser's clock may be wrong. */
const NowContext = createContext<string | undefined>(undefined);

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · moonsieve`;
  }, [title]);
}

interface PageProps {
  title: string;
  /** What the page is about, if the title is a name. */
  kind?: string;
  tags?: ComponentChildren;
  time?: string;
  filter?: Filter;
  tools?: ComponentChildren;
  children: ComponentChildren;
}

export function Page({ title, kind, tags, time, filter = {}, tools, children }: PageProps): JSX.Element {
  useTitle(kind ? `${title} · ${kind}` : title);
  return (
    <NowContext.Provider value={time}>
      <FilterContext.Provider value={filter}>
        <div class="heading">
          <h1>
            {kind && <span class="kind">{kind} </span>}
            {title}
          </h1>
          {tags}
          <div class="tools">
            {time && (
              <span class="as-of">
                as of{' '}
                <time dateTime={time} title={time}>
                  {formatClock(time)}
                </time>
              </span>
            )}
            {tools}
          </div>
        </div>
        {children}
      </FilterContext.Provider>
    </NowContext.Provider>
  );
}

interface CardProps {
  title: string;
  note?: ComponentChildren;
  tools?: ComponentChildren;
  children: ComponentChildren;
}

export function Card({ title, note, tools, children }: CardProps): JSX.Element {
  const id = useId();
  return (
    <section class="card" aria-labelledby={id}>
      <div class="card-heading">
        <h2 id={id}>{title}</h2>
        {note && <span class="note">{note}</span>}
        {tools && <div class="tools">{tools}</div>}
      </div>
      {children}
    </section>
  );
}

export function Command({ children }: { children: string }): JSX.Element {
  return <code class="command">{children}</code>;
}

interface EmptyProps {
  title: string;
  command?: string;
  children?: ComponentChildren;
}

export function Empty({ title, command, children }: EmptyProps): JSX.Element {
  return (
    <div class="empty">
      <p class="empty-title">{title}</p>
      {children && <p>{children}</p>}
      {command && <Command>{command}</Command>}
    </div>
  );
}

export function Dash({ meaning }: { meaning: string }): JSX.Element {
  return (
    <span class="muted" role="img" aria-label={meaning} title={meaning}>
      –
    </span>
  );
}

interface WhenProps {
  time?: string;
  /** What it means that there is no time. */
  otherwise?: string;
  /** This word stands before a time that has passed. */
  past?: string;
}

/** Shows a time as `3 h ago` or `in 3 h`. */
export function When({ time, otherwise = 'unknown', past }: WhenProps): JSX.Element {
  const now = useContext(NowContext);
  if (!time) return <Dash meaning={otherwise} />;
  return (
    <time dateTime={time} title={time}>
      {past && now && time < now && `${past} `}
      {now ? formatRelative(time, now) : formatMoment(time)}
    </time>
  );
}

/** Lists labelled values, but for those that are undefined. */
export function Facts({ facts }: { facts: Record<string, ComponentChildren> }): JSX.Element {
  const entries = Object.entries(facts).filter(([, value]) => value !== undefined);
  return (
    <dl class="facts">
      {entries.map(([label, value]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

/** Shows a description or a remedy, in which backticks mark code. */
export function Prose({ text }: { text: string }): JSX.Element {
  return (
    <div class="prose">
      {text.split(/\n\s*\n/).map((paragraph) => (
        <p>{paragraph.split(/`([^`]+)`/).map((part, at) => (at % 2 ? <code>{part}</code> : part))}</p>
      ))}
    </div>
  );
}
