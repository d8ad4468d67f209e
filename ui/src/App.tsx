import { IconButton, Tabs } from "./common/controls";
import { Icon } from "./common/Icon";
import { Banner, Contained } from "./common/states";
import { disconnected } from "./data/live";
import { needsSignIn, offlineRun } from "./data/source";
import { EvalList } from "./evals/EvalList";
import { EvalPage } from "./evals/EvalPage";
import { KeysHelp } from "./KeysHelp";
import { switchTheme, theme } from "./preferences";
import { route } from "./route";
import { RunPage } from "./run/RunPage";
import { Chat } from "./runs/Chat";
import { listHref } from "./runs/lastList";
import { Overview } from "./runs/Overview";
import { Problems } from "./runs/Problems";
import { RunList } from "./runs/RunList";
import { SignIn, SignOut } from "./SignIn";

const PAGES = ["Runs", "Problems", "Overview", "Evals"];

function Page() {
  const { page, id } = route.value;
  if (offlineRun) return <RunPage reference={offlineRun} />;
  if (needsSignIn.value) return <SignIn />;
  if (page === "runs" && id) return <RunPage reference={id} />;
  if (page === "groups" && id) return <Chat group={id} />;
  if (page === "evals") return id ? <EvalPage reference={id} /> : <EvalList />;
  if (page === "problems") return <Problems />;
  return page === "overview" ? <Overview /> : <RunList />;
}

export function App() {
  const { page, id } = route.value;
  const other = theme() === "dark" ? "light" : "dark";
  const section = PAGES.find((name) => name.toLowerCase() === page) ?? PAGES[0];
  const tabs = PAGES.map((name, i) => ({
    name,
    href: name === "Evals" ? "#/evals" : listHref(i ? name.toLowerCase() : ""),
    current: name === section,
  }));
  return (
    <>
      <header class="top">
        <span class="brand">
          <Icon name="logo" /> unspool
        </span>
        {offlineRun ? (
          <span class="muted">A saved run</span>
        ) : (
          !needsSignIn.value && <Tabs label="Pages" tabs={tabs} />
        )}
        <span class="spacer" />
        <SignOut />
        <KeysHelp />
        <IconButton icon={other} label={`Switch to the ${other} theme`} onClick={switchTheme} />
      </header>
      <main>
        {disconnected.value && !needsSignIn.value && (
          <Banner>
            The connection to the server is lost. Trying again; nothing will be missed.
          </Banner>
        )}
        <Contained key={offlineRun ?? `${page}/${id}`}>
          <Page />
        </Contained>
      </main>
    </>
  );
}
