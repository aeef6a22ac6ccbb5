// All that the first load holds of the Pilot's page.
import type { JSX } from "preact";
import { Lazy } from "../../ui/Lazy";
import type { Tab } from "../../ui/Page";

export const pilotTabs: Omit<Tab, "view">[] = [
  { id: "sessions", label: "Sessions" },
  { id: "repair", label: "Repair" },
  { id: "bench", label: "Bench", needs: "admin" },
];

const load = async () => (await import("./Pilot")).Pilot;

export const PilotPage = (props: { parts: string[] }): JSX.Element => <Lazy load={load} props={props} />;
