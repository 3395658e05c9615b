import type { JSX } from 'preact';
import { useRef } from 'preact/hooks';
import { usePathname } from 'wouter-preact/use-browser-location';
import { parsePath } from './addresses.ts';
import type { Answer } from './api.ts';
import { Loaded } from './components/loaded.tsx';
import { Empty, Page, SessionContext } from './components/page.tsx';
import { Shell } from './components/shell.tsx';
import { ActionPage, ActionsPage } from './pages/actions.tsx';
import { ClusterPage, ClustersPage } from './pages/clusters.tsx';
import { ExceptionsPage } from './pages/exceptions.tsx';
import { FeedPage } from './pages/feed.tsx';
import { FindingsPage, GapsPage } from './pages/findings.tsx';
import { FleetPage } from './pages/fleet.tsx';
import { LoginPage } from './pages/login.tsx';
import { NamespacePage, NamespacesPage } from './pages/namespaces.tsx';
import { PoliciesPage, PolicyPage } from './pages/policies.tsx';
import { SyncSetPage, SyncSetsPage } from './pages/sync-sets.tsx';
import { WorkersPage } from './pages/workers.tsx';
import { useView } from './polling.ts';

// Picks the page for the address, once the server has said who is asking.

/** These are the pages at `/SECTION`. */
const LISTS = new Map<string, () => JSX.Element>([
  ['', FleetPage],
  ['findings', FindingsPage],
  ['gaps', GapsPage],
  ['policies', PoliciesPage],
  ['clusters', ClustersPage],
  ['namespaces', NamespacesPage],
  ['exceptions', ExceptionsPage],
  ['syncsets', SyncSetsPage],
  ['actions', ActionsPage],
  ['workers', WorkersPage],
  ['feed', FeedPage],
]);

/** These are the pages at `/SECTION/NAME`. */
const DETAILS = new Map<string, (props: { id: string }) => JSX.Element>([
  ['policies', PolicyPage],
  ['clusters', ClusterPage],
  ['namespaces', NamespacePage],
  ['syncsets', SyncSetPage],
  ['actions', ActionPage],
]);

function CurrentPage(): JSX.Element {
  const path = usePathname();
  const route = parsePath(path);
  const List = route && !route.name && LISTS.get(route.section);
  const Details = route?.name && DETAILS.get(route.section);
  if (List) return <List key={path} />;
  if (Details) return <Details key={path} id={route.name} />;
  return (
    <Page title="Not found">
      <Empty title="The console has no such page">
        Check the address, or <a href="/">go to the fleet</a>.
      </Empty>
    </Page>
  );
}

export function App(): JSX.Element {
  const view = useView('session', {});
  // The pages stay in place while the server is lost, and the shell hides them.
  const known = useRef<Answer<'session'>>();
  if (view.data || view.failure?.status === 401) known.current = view.data;
  const session = known.current;
  if (view.failure?.status === 401) return <LoginPage />;
  return (
    <SessionContext.Provider value={session}>
      <Shell>{session ? <CurrentPage key={session.name} /> : <Loaded view={view}>{() => null}</Loaded>}</Shell>
    </SessionContext.Provider>
  );
}
