import type { ComponentChildren, JSX } from 'preact';
import { usePathname, useSearch } from 'wouter-preact/use-browser-location';
import type { Failure } from '../api.ts';
import type { View } from '../polling.ts';

// Shows a view only while it has an answer. Otherwise it says why there is none.

const TITLES: Record<string, string> = {
  ServerLost: 'The console has lost the server',
  RedisUnavailable: 'The server cannot reach Redis',
  400: 'The server refused this request',
  401: 'You are logged out',
  403: 'You may not see this',
  404: 'Not found',
};

export function Problem({ failure, isPage }: { failure: Failure; isPage?: boolean }): JSX.Element {
  const { status, reason, message } = failure;
  const [path, search] = [usePathname(), useSearch()];
  const Heading = isPage ? 'h1' : 'h2';
  const isRefusal = status >= 400 && status < 500;
  return (
    <div class="problem" role="alert">
      <Heading>{TITLES[reason] ?? TITLES[status] ?? `There is no answer (${reason})`}</Heading>
      <p class="message">{message}</p>
      {!isRefusal && <p>What is in the fleet is unknown, so no numbers are shown. The console keeps trying.</p>}
      {reason === 'ServerLost' && (
        <p>
          If it has stopped, run <code>moonsieve up</code> or <code>moonsieve serve</code> again.
        </p>
      )}
      {isRefusal && (
        <a class="button" href={search ? path : '/'}>
          {search ? 'Clear the filters' : 'Go to the fleet'}
        </a>
      )}
    </div>
  );
}

interface LoadedProps<Data> {
  view: View<Data>;
  children: (data: Data) => ComponentChildren;
}

export function Loaded<Data>({ view, children }: LoadedProps<Data>): JSX.Element {
  if (view.failure) return <Problem failure={view.failure} />;
  if (view.data !== undefined) return <>{children(view.data)}</>;
  return (
    <p class="loading" role="status">
      Loading…
    </p>
  );
}
