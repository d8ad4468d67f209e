import { IconButton, Tabs } from "./common/controls";
import { Icon } from "./common/Icon";
import { Banner, Contained } from "./common/states";
import { disconnected } from "./data/live";
import { needsSignIn, offlineRun } from "./data/source";
import { KeysHelp } from "./KeysHelp";
import { switchTheme, theme } from "./preferences";
import { route } from "./route";
import { RunPage } from "./run/RunPage";
import { Chat } from "./runs/Chat";
import { Overview } from "./runs/Overview";
import { RunList } from "./runs/RunList";
import { SignIn } from "./SignIn";

function Page() {
  const { page, id } = route.value;
  if (offlineRun) return <RunPage reference={offlineRun} />;
  if (needsSignIn.value) return <SignIn />;
  if (page === "runs" && id) return <RunPage reference={id} />;
  if (page === "groups" && id) return <Chat group={id} />;
  return page === "overview" ? <Overview /> : <RunList />;
}

export function App() {
  const { page, id } = route.value;
  const other = theme() === "dark" ? "light" : "dark";
  const tabs = [
    { name: "Runs", href: "#/", current: page !== "overview" },
    { name: "Overview", href: "#/overview", current: page === "overview" },
  ];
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
