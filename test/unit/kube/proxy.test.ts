import { expect, test } from 'vitest';
import { chooseProxy } from '../../../src/kube/proxy.ts';

const choose = (server: string, env: Record<string, string>) => chooseProxy(new URL(server), undefined, env);

test.each([
  ['*', 'a.test', false],
  ['b.test, * ', '192.0.2.1', false],
  ['a.test', 'a.test', false],
  ['A.Test', 'x.y.a.test:6443', false],
  ['a.test', 'xa.test', true],
  ['.a.test', 'x.a.test', false],
  ['.a.test', 'a.test', true],
  ['*.a.test', 'x.a.test', false],
  ['*.a.test', 'a.test', true],
  ['*a.test', 'xa.test', true],
  ['a.test:443', 'a.test', false],
  ['a.test:443', 'a.test:6443', true],
  ['b.test a.test', 'a.test', true],
  ['https://a.test', 'a.test', true],
  [',:443,', 'a.test', true],
  ['bücher.test', 'bücher.test', false],
  ['192.0.2.1', '192.0.2.1:6443', false],
  ['192.0.2.1', '192.0.2.10', true],
  ['192.0.2.1:6443', '192.0.2.1:6443', false],
  ['192.0.2.1:6443', '192.0.2.1', true],
  ['192.0.2.9/25', '192.0.2.127', false],
  ['192.0.2.0/25', '192.0.2.128', true],
  ['192.0.2.0/33', '192.0.2.0', true],
  ['192.0.2.0/24:443', '192.0.2.0', true],
  ['0.0.0.0/0', 'a.test', true],
  ['::/0', '192.0.2.1', true],
  ['2001:db8::/32', '[2001:db8::1]', false],
  ['2001:DB8:0::1', '[2001:db8::1]', false],
  ['[2001:db8::1]:6443', '[2001:db8::1]:6443', false],
  ['[2001:db8::1]:6443', '[2001:db8::1]', true],
  ['', 'localhost:6443', false],
  ['', '127.8.9.10', false],
  ['', '[::1]', false],
  ['', '[::ffff:127.0.0.1]', false],
  ['', '127.a.test', true],
])('with NO_PROXY=%j, whether %s is proxied is %s', (exemptions, host, isProxied) => {
  expect(choose(`https://${host}`, { HTTPS_PROXY: 'proxy.test', NO_PROXY: exemptions }) !== undefined).toBe(isProxied);
});

test("the server's scheme picks the variable, and upper case wins unless it is empty", () => {
  const env = { HTTPS_PROXY: 'upper', https_proxy: 'lower', HTTP_PROXY: '', http_proxy: 'plain' };
  expect(choose('https://a.test', env)).toMatchObject({ host: 'upper', source: 'HTTPS_PROXY' });
  expect(choose('http://a.test', env)).toMatchObject({ host: 'plain', source: 'http_proxy' });
  expect(choose('https://a.test', { HTTP_PROXY: 'plain', ALL_PROXY: 'all' })).toBeUndefined();
  expect(choose('https://a.test', { ...env, NO_PROXY: 'b.test', no_proxy: 'a.test' })).toBeDefined();
});

test.each([
  ['proxy.test:3128', { protocol: 'http', host: 'proxy.test', port: 3128 }],
  ['HTTPS://proxy.test/', { protocol: 'https', port: 443 }],
  ['socks5h://[::1]', { protocol: 'socks5', host: '::1', port: 1080 }],
  ['dom%5Cme:p@ss@proxy.test', { port: 80, login: { username: 'dom\\me', password: 'p@ss' } }],
])('the proxy %s is %j', (value, expected) => {
  expect(choose('https://a.test', { HTTPS_PROXY: value })).toMatchObject(expected);
});

test.each(['ftp://me:hunter2@proxy.test', 'me:hunter2/@proxy.test', 'http://hunter2:12#3@proxy.test', 'socks5://'])(
  'the proxy %s is refused without being quoted, unless the server is exempt',
  (value) => {
    const chooseMalformed = () => choose('https://a.test', { HTTPS_PROXY: value });
    expect(chooseMalformed).toThrow(/^HTTPS_PROXY is not the URL of a proxy(?!.*hunter2)/);
    expect(choose('https://a.test', { HTTPS_PROXY: value, NO_PROXY: 'a.test' })).toBeUndefined();
  },
);
