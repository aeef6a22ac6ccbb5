// All that the first load holds of the page of workdirs.
import type { JSX } from "preact";
import { Lazy } from "../../ui/Lazy";
import type { Tab } from "../../ui/Page";

export const workdirsTabs: Omit<Tab, "view">[] = [
  { id: "files", label: "Files" },
  { id: "agents", label: "Coding agents" },
];

const load = async () => (await import("./Workdirs")).Workdirs;

export const WorkdirsPage = (props: { parts: string[] }): JSX.Element => <Lazy load={load} props={props} />;
