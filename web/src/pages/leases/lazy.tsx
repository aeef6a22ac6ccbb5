// All that the first load holds of the page of leases.
import type { JSX } from "preact";
import { Lazy } from "../../ui/Lazy";

const load = async () => (await import("./Leases")).Leases;

export const LeasesPage = (props: { parts: string[] }): JSX.Element => <Lazy load={load} props={props} />;
