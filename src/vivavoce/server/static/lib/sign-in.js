// Asks for the token. The server moves it from the address into a cookie.

import { html } from "../vendor/preact.js";

export const SignIn = () => html`
  <section aria-label="Sign in">
    <form class="panel" action="/${location.hash}">
      <h2>This needs the server's token</h2>
      <p class="muted">It is at the end of the address that the server printed when it started.</p>
      <div class="row">
        <input name="token" type="password" aria-label="Token" required />
        <button class="primary">Open</button>
      </div>
    </form>
  </section>
`;
