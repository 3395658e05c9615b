import { useQueryClient } from '@tanstack/preact-query';
import type { JSX } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { logIn } from '../api.ts';
import { useTitle } from '../components/page.tsx';
import { Brand } from '../components/shell.tsx';

export function LoginPage(): JSX.Element {
  const queries = useQueryClient();
  const input = useRef<HTMLInputElement>(null);
  const [message, setMessage] = useState('');
  useTitle('Log in');
  useEffect(() => input.current?.focus(), []);

  async function submit(event: Event): Promise<void> {
    event.preventDefault();
    setMessage('');
    const failure = await logIn(input.current?.value.trim() ?? '');
    if (failure) return setMessage(failure.status === 401 ? 'The server does not know this token.' : failure.message);
    await queries.refetchQueries({ queryKey: ['session'] });
    // This form is gone by now, unless the session is still refused.
    setTimeout(
      () => setMessage('The token is right, but the browser did not keep the cookie. Allow cookies for this site.'),
      500,
    );
  }

  // The field has no name, so that no way of submitting the form can put the token in an address.
  return (
    <main class="login">
      <form class="card" onSubmit={(event) => void submit(event)}>
        <Brand />
        <h1>Log in</h1>
        {/* A password manager files the token under this name. */}
        <input hidden readOnly autocomplete="username" value="moonsieve" />
        <label for="token">Token</label>
        <input
          ref={input}
          id="token"
          type="password"
          autocomplete="current-password"
          required
          aria-describedby="token-help"
        />
        <p id="token-help" class="note">
          Ask whoever runs this server for one. The tokens are in its <code>--token-file</code>.
        </p>
        {message && (
          <p class="notice" role="alert">
            {message}
          </p>
        )}
        <button type="submit" class="primary">
          Log in
        </button>
      </form>
    </main>
  );
}
