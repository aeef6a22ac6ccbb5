import { CircleAlert, Info, type LucideIcon, RefreshCw, TriangleAlert } from "lucide-preact";
import type { ComponentChildren, JSX } from "preact";
import type { Query } from "../api/query";
import { Button } from "./Button";
import { Prose } from "./Prose";

const icons = { bad: CircleAlert, warn: TriangleAlert, info: Info };

/** A remark that stays on the page. Its children are buttons. */
export function Notice({ tone, text, children }: { tone: keyof typeof icons; text: string; children?: ComponentChildren }): JSX.Element {
  const Icon = icons[tone];
  return (
    <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : undefined}>
      <Icon />
      <p>
        <Prose text={text} />
      </p>
      {children}
    </div>
  );
}

/** Stands where there is nothing to show, and says what to do next. Its children are buttons. */
export function Empty({
  icon: Icon,
  title,
  next,
  children,
}: {
  icon?: LucideIcon;
  title: string;
  next: string;
  children?: ComponentChildren;
}): JSX.Element {
  return (
    <div class="empty">
      {Icon && <Icon />}
      <strong>{title}</strong>
      <p>
        <Prose text={next} />
      </p>
      {children && <div class="row">{children}</div>}
    </div>
  );
}

export function Loading(): JSX.Element {
  return (
    <div class="loading" role="status" aria-label="Loading">
      <i />
      <i />
      <i />
    </div>
  );
}

/** Shows a query's answer or that it is loading, and why its last read failed. */
export function Loaded<T>({ query, children }: { query: Query<T>; children: (data: T) => ComponentChildren }): ComponentChildren {
  const { data, error, reload } = query;
  return (
    <>
      {error && (
        <Notice tone="bad" text={error}>
          <Button icon={RefreshCw} label="Try again" onClick={reload} />
        </Notice>
      )}
      {data === undefined ? !error && <Loading /> : children(data)}
    </>
  );
}
