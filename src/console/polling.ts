import { QueryClient, useQuery, useQueryClient } from '@tanstack/preact-query';
import { useEffect, useState } from 'preact/hooks';
import {
  type Answer,
  type Failure,
  isOutage,
  type Parameters,
  type Reply,
  type RouteName,
  read,
  readFindings,
} from './api.ts';

// Keeps the views of a page current. A failure replaces a view's data, and a view that leaves the page is forgotten, so
// neither an earlier filter nor an earlier visit can pass for the present.

/** A view has neither `data` nor `failure` while it loads. */
export type View<Data> = Reply<Data> | { data?: undefined; failure?: undefined };

export const POLL_MS = 3000;

/** The values of the filters are many, and seldom change. */
const FILTERS_POLL_MS = 30_000;

export function createQueryClient(): QueryClient {
  const queries = { gcTime: 0, retry: false, networkMode: 'always', refetchInterval: POLL_MS } as const;
  return new QueryClient({ defaultOptions: { queries } });
}

export function useView<Name extends RouteName>(route: Name, parameters: Parameters<Name>): View<Answer<Name>> {
  const query = useQuery({ queryKey: [route, parameters], queryFn: ({ signal }) => read(route, parameters, signal) });
  return query.data ?? {};
}

export function useFindings(parameters: Parameters<'findings'>): View<Answer<'findings'>> {
  const query = useQuery({
    queryKey: ['findings', parameters],
    queryFn: ({ signal }) => readFindings(parameters, signal),
  });
  return query.data ?? {};
}

export function useFilterValues(): Answer<'filters'> | undefined {
  return useQuery({
    queryKey: ['filters'],
    queryFn: ({ signal }) => read('filters', {}, signal),
    refetchInterval: ({ state }) => (state.data?.data ? FILTERS_POLL_MS : POLL_MS),
    meta: { isOptional: true },
  }).data?.data;
}

export interface Connection {
  outage?: Failure;
  /** How long ago the oldest view on the page was answered. */
  ageMs: number;
}

/** Sums up all the views on the page. It is worked out anew each second, and at once when the tab comes back. */
export function useConnection(): Connection {
  const cache = useQueryClient().getQueryCache();
  const [, setTicks] = useState(0);
  useEffect(() => {
    const refresh = (): void => setTicks((ticks) => ticks + 1);
    const timer = setInterval(refresh, 1000);
    const unsubscribe = cache.subscribe(({ type }) => (type === 'updated' || type === 'removed') && refresh());
    document.addEventListener('visibilitychange', refresh);
    return () => {
      clearInterval(timer);
      unsubscribe();
      document.removeEventListener('visibilitychange', refresh);
    };
  }, [cache]);

  const states = cache
    .findAll({ type: 'active', predicate: ({ meta, state }) => !meta?.isOptional && state.data !== undefined })
    .map(({ state }) => state);
  const failures = states.flatMap(({ data }) => (data as Reply<unknown>).failure ?? []);
  return {
    outage: failures.find(isOutage),
    ageMs: Math.max(0, ...states.map(({ dataUpdatedAt }) => Math.abs(Date.now() - dataUpdatedAt))),
  };
}
