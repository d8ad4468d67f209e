import { useState } from "preact/hooks";
import { session, signOut } from "./data/session";
import { type ApiError, needsSignIn, request } from "./data/source";

/** Trades a token for a cookie that scripts cannot read, and that the live stream also sends. */
export function SignIn() {
  const [problem, setProblem] = useState("");
  const submit = async (event: SubmitEvent) => {
    event.preventDefault();
    const token = String(new FormData(event.target as HTMLFormElement).get("token")).trim();
    if (!/^[!-~]+$/.test(token)) return setProblem("that is not a token");
    try {
      await request("session", { method: "POST", headers: { Authorization: `Bearer ${token}` } });
      needsSignIn.value = false;
    } catch (error) {
      setProblem((error as ApiError).message);
    }
  };
  return (
    <form class="empty sign-in" onSubmit={submit}>
      <h1>Sign in</h1>
      <p>This server shows its runs only to those with a token that may read.</p>
      <input
        name="token"
        type="password"
        aria-label="Token"
        placeholder="Token"
        required
        autoFocus
      />
      <button class="primary">Sign in</button>
      <p class="sentence trouble" role="alert">
        {problem}
      </p>
    </form>
  );
}

export function SignOut() {
  const [failed, setFailed] = useState(false);
  if (!session.value?.may_sign_out) return null;
  return (
    <button class="quiet" onClick={() => signOut().catch(() => setFailed(true))}>
      {failed ? <span class="trouble">Still signed in. Try again</span> : "Sign out"}
    </button>
  );
}
