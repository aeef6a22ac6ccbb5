import {
  Archive,
  FolderCode,
  Gauge,
  Inbox,
  KeyRound,
  LayoutDashboard,
  LayoutGrid,
  type LucideIcon,
  MessageSquare,
  Navigation,
  Network,
  Package,
  Settings,
  ShieldCheck,
  Smartphone,
  Video,
  Workflow,
} from "lucide-preact";
import type { JSX } from "preact";
import { can, type Need } from "../api/session";
import type { Tab } from "../ui/Page";
import { AccessPage, accessTabs } from "./access/Access";
import { AndroidPage } from "./android/Android";
import { AndroidsPage } from "./androids/Androids";
import { ApprovalsPage } from "./approvals/Approvals";
import { AppsPage, appsTabs } from "./apps/Apps";
import { AssistantPage } from "./assistant/Assistant";
import { AutomationPage, automationTabs } from "./automation/Automation";
import { BackupsPage, backupsTabs } from "./backups/Backups";
import { DashboardPage } from "./dashboard/Dashboard";
import { LeasesPage } from "./leases/lazy";
import { MediaPage, mediaTabs } from "./media/Media";
import { NetworkPage, networkTabs } from "./network/Network";
import { PilotPage, pilotTabs } from "./pilot/lazy";
import { SettingsPage, settingsTabs } from "./settings/Settings";
import { SystemPage, systemTabs } from "./system/System";
import { WallPage } from "./wall/Wall";
import { WorkdirsPage, workdirsTabs } from "./workdirs/lazy";

export interface PageEntry {
  /** The first part of its address. */
  id: string;
  label: string;
  icon: LucideIcon;
  /** It is given the rest of the address. */
  view: (props: { parts: string[] }) => JSX.Element;
  /** The letter that follows g. A page without one is not in the sidebar. */
  key?: string;
  /** The original Super Farm's name and letter for a page whose content is now here. They lead here too. */
  formerly?: { id: string; key: string };
  /** For such a page, the one that the sidebar marks. */
  under?: string;
  /** How many parts of the address say what it shows. When one of those changes it begins afresh. */
  depth?: number;
  needs?: Need;
  /** A lease's token may open it. */
  holders?: boolean;
  /** It begins a group in the sidebar. */
  apart?: boolean;
  /** For the palette. */
  tabs?: Omit<Tab, "view">[];
}

/** A new page takes a line here, which puts it in the sidebar, the palette and the shortcuts. */
const pages: PageEntry[] = [
  { id: "dashboard", label: "Dashboard", icon: LayoutDashboard, key: "d", formerly: { id: "super", key: "o" }, view: DashboardPage },
  { id: "androids", label: "Androids", icon: Smartphone, key: "a", holders: true, view: AndroidsPage },
  { id: "android", label: "Android", icon: Smartphone, under: "androids", depth: 1, holders: true, view: AndroidPage },
  { id: "control", label: "Control wall", icon: LayoutGrid, key: "c", holders: true, view: WallPage },
  { id: "leases", label: "Leases", icon: KeyRound, key: "e", depth: 1, needs: "operate", holders: true, view: LeasesPage },
  { id: "apps", label: "Apps", icon: Package, key: "p", view: AppsPage, tabs: appsTabs },
  { id: "automation", label: "Automation", icon: Workflow, key: "u", view: AutomationPage, tabs: automationTabs },
  { id: "workdirs", label: "Workdirs", icon: FolderCode, key: "w", depth: 2, view: WorkdirsPage, tabs: workdirsTabs },
  { id: "network", label: "Network", icon: Network, key: "n", view: NetworkPage, tabs: networkTabs },
  { id: "media", label: "Media", icon: Video, key: "m", view: MediaPage, tabs: mediaTabs },
  { id: "backups", label: "Backups", icon: Archive, key: "b", view: BackupsPage, tabs: backupsTabs },
  { id: "assistant", label: "Assistant", icon: MessageSquare, key: "q", needs: "operate", apart: true, view: AssistantPage },
  { id: "pilot", label: "Pilot", icon: Navigation, key: "l", depth: 2, view: PilotPage, tabs: pilotTabs },
  { id: "approvals", label: "Approvals", icon: Inbox, key: "i", needs: "admin", view: ApprovalsPage },
  { id: "access", label: "AI access", icon: ShieldCheck, key: "x", needs: "admin", view: AccessPage, tabs: accessTabs },
  { id: "system", label: "System", icon: Gauge, key: "s", needs: "host", apart: true, view: SystemPage, tabs: systemTabs },
  { id: "settings", label: "Settings", icon: Settings, key: "t", needs: "admin", view: SettingsPage, tabs: settingsTabs },
];

const open = (page: PageEntry): boolean => can(page.needs) && (page.holders || can("member"));

export function pageOf(id = "dashboard"): PageEntry | undefined {
  const name = pages.find((page) => page.formerly?.id === id)?.id ?? id;
  // A lease's token begins at its lease.
  const sought = name === "dashboard" && !can("member") ? "leases" : name;
  return pages.find((page) => page.id === sought && open(page));
}

export const listedPages = (): PageEntry[] => pages.filter((page) => page.key && open(page));
