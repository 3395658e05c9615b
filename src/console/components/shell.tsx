import type { ComponentChildren, JSX } from 'preact';
import { useContext, useEffect, useRef, useState } from 'preact/hooks';
import { usePathname } from 'wouter-preact/use-browser-location';
import { FILTER_KEYS, parsePath } from '../addresses.ts';
import { formatUrl, logOut, TIMEOUT_MS } from '../api.ts';
import { formatDuration, formatQuantity } from '../format.ts';
import { goTo, useParameters } from '../navigation.ts';
import { POLL_MS, useConnection, useView } from '../polling.ts';
import { Problem } from './loaded.tsx';
import { SessionContext } from './page.tsx';

// Frames every page with the navigation and the search, and takes the page away when it may no longer be current.

const SECTIONS = Object.entries({
  '/': 'Fleet',
  '/findings': 'Findings',
  '/policies': 'Policies',
  '/clusters': 'Clusters',
  '/namespaces': 'Namespaces',
  '/exceptions': 'Exceptions',
  '/syncsets': 'SyncSets',
  '/actions': 'Actions',
  '/workers': 'Workers',
  '/feed': 'Feed',
});

/** A page that is older than this says so. */
const LATE_MS = 15_000;

/**
 * A page that is older than this is blurred, which keeps the reader's place and focus. Only a tab that was out of sight
 * gets so old without a request timing out.
 */
const OLD_MS = TIMEOUT_MS + 2 * POLL_MS;

function Search({ path }: { path: string }): JSX.Element {
  const input = useRef<HTMLInputElement>(null);
  const { q = '', ...filter } = useParameters([...FILTER_KEYS, 'q']);
  const [draft, setDraft] = useState(q);
  useEffect(() => setDraft(q), [q]);
  useEffect(() => {
    function focusOnSlash(event: KeyboardEvent): void {
      if (event.key !== '/' || event.ctrlKey || event.metaKey || (event.target as Element).matches('input')) return;
      event.preventDefault();
      input.current?.focus();
      input.current?.select();
    }
    document.addEventListener('keydown', focusOnSlash);
    return () => document.removeEventListener('keydown', focusOnSlash);
  }, []);
  function search(event: Event): void {
    event.preventDefault();
    // A search stays within the cluster or the namespace that the page is about.
    const { section, name } = parsePath(path) ?? {};
    const cluster = (section === 'clusters' && name) || filter.cluster;
    const namespace = (section === 'namespaces' && name) || filter.namespace;
    goTo(formatUrl('/findings', { ...(path === '/findings' && filter), cluster, namespace, q: draft.trim() }));
  }
  return (
    <form role="search" onSubmit={search}>
      <input
        ref={input}
        type="search"
        aria-label="Search findings"
        aria-keyshortcuts="/"
        placeholder="Search findings"
        maxLength={600}
        value={draft}
        onInput={(event) => setDraft(event.currentTarget.value)}
      />
      <kbd aria-hidden="true">/</kbd>
    </form>
  );
}

function Account({ name }: { name: string }): JSX.Element {
  const [hasFailed, setHasFailed] = useState(false);
  async function leave(): Promise<void> {
    // Loading the page anew drops everything that the token was shown.
    if (await logOut()) setHasFailed(true);
    else location.reload();
  }
  return (
    <p class="account">
      <span title={name}>{name}</span>
      {hasFailed && <b role="alert">Still logged in</b>}
      <button type="button" onClick={() => void leave()}>
        Log out
      </button>
    </p>
  );
}

/** An answer is not overdue until three intervals have passed, so this tells of dead workers before then. */
function MissingWorkers(): JSX.Element | null {
  const unserved = useView('workers', {}).data?.pools.filter(({ clusters, workers }) => clusters > 0 && workers === 0);
  if (!unserved?.length) return null;
  const clusters = unserved.reduce((sum, pool) => sum + pool.clusters, 0);
  return (
    <p class="notice" role="status">
      <b>No worker is alive for {formatQuantity(clusters, 'cluster')}.</b> Nothing there is checked or written until one
      is. <a href="/workers">See the workers</a>
    </p>
  );
}

function Content({ children }: { children: ComponentChildren }): JSX.Element {
  const { outage, ageMs } = useConnection();
  const isOld = ageMs > OLD_MS;
  return (
    <>
      {outage && <Problem failure={outage} isPage />}
      {!outage && ageMs > LATE_MS && (
        <p class="late" role="status">
          Not current: last updated {formatDuration(ageMs)} ago. Waiting for the server.
        </p>
      )}
      <div class={isOld ? 'content old' : 'content'} aria-busy={isOld} hidden={outage !== undefined}>
        {children}
      </div>
    </>
  );
}

export function Brand(): JSX.Element {
  return (
    <span class="brand">
      <img src="/assets/icon.svg" alt="" width="22" height="22" />
      moonsieve
    </span>
  );
}

export function Shell({ children }: { children: ComponentChildren }): JSX.Element {
  const session = useContext(SessionContext);
  const path = usePathname();
  const main = useRef<HTMLElement>(null);
  const shownPath = useRef(path);
  useEffect(() => {
    if (shownPath.current !== path) main.current?.focus({ preventScroll: true });
    shownPath.current = path;
  }, [path]);
  const sections = SECTIONS.filter(([address]) => address !== '/workers' || !session?.namespaces);
  return (
    <>
      <header class="top">
        <a class="skip" href="#main">
          Skip to the content
        </a>
        <Brand />
        <nav aria-label="Sections">
          {sections.map(([address, title]) => (
            <a key={address} href={address} aria-current={address === `/${path.split('/')[1]}` ? 'page' : undefined}>
              {title}
            </a>
          ))}
        </nav>
        <Search path={path} />
        {session?.name !== undefined && <Account name={session.name} />}
      </header>
      <main id="main" ref={main} tabIndex={-1}>
        {session?.namespaces && (
          <p class="scope">
            This is the view of <b>{session.name}</b>. It shows and counts only what is in{' '}
            <b>{session.namespaces.join(', ')}</b>.
          </p>
        )}
        <Content>
          {session && !session.namespaces && path !== '/workers' && <MissingWorkers />}
          {children}
        </Content>
      </main>
      <footer>
        moonsieve {session?.version} · The console only reads. · <a href="/api/v1/openapi.json">API</a>
      </footer>
    </>
  );
}
