import { ScanSearch } from "lucide-preact";
import type { JSX } from "preact";
import { useId } from "preact/hooks";
import type { Element, Screen } from "../api/schema";
import { preference } from "../lib/preference";
import { Tag } from "../ui/Badge";
import { Button, Copyable, copy } from "../ui/Button";
import { Check } from "../ui/Form";
import { stepped } from "../ui/listbox";
import { Card, Facts } from "../ui/Page";
import { Empty, Loaded } from "../ui/State";
import { failed } from "../ui/toast";
import { centreOf, labelOf, shortClass } from "./elements";
import type { Sink } from "./input";
import type { Inspection } from "./inspect";
import { tap } from "./touch";

/** Whether pointing at a screen is enough to have it read. */
export const hoverReads = preference("inspect", ["on", "off"]);

const flags = ["clickable", "long_clickable", "editable", "password", "scrollable", "checked", "selected", "focused"] as const;

/** Lists the elements of a screen. It is also how a keyboard, or a screen reader, taps one. */
export function Inspector({ inspection, sink, brief }: { inspection: Inspection; sink?: Sink; brief?: boolean }): JSX.Element {
  const { screen, reading, setReading, element } = inspection;
  const toggle = (
    <Check
      label="Read the screen"
      checked={reading}
      onChange={(on) => {
        hoverReads.value = on ? "on" : "off";
        setReading(on);
      }}
    />
  );
  return (
    <Card
      title="Elements"
      note={screen.data && `${screen.data.package} ${screen.data.activity?.replace(/.*\./, "· ") ?? ""}`}
      actions={toggle}
    >
      {reading ? (
        <Loaded query={screen}>
          {(data) => (
            <div class={brief ? "inspector brief" : "inspector"}>
              {data.elements.length > 0 ? (
                <ElementList screen={data} inspection={inspection} sink={sink} />
              ) : (
                <Empty title="Nothing is listed" next="This app reports no elements. Touch it by position." />
              )}
              {!brief &&
                (element ? <Details element={element} /> : <p class="hint">Point at the screen, or choose an element in the list.</p>)}
            </div>
          )}
        </Loaded>
      ) : (
        <Empty
          icon={ScanSearch}
          title={hoverReads.value === "on" && !brief ? "Point at the screen" : "The screen is not being read"}
          next="Its elements are then listed here, each with a selector for your flows. Leave reading off while Appium or Maestro drives this Android."
        >
          {brief && <Button label="List the elements" onClick={() => setReading(true)} />}
        </Empty>
      )}
    </Card>
  );
}

function ElementList({ screen, inspection, sink }: { screen: Screen; inspection: Inspection; sink?: Sink }): JSX.Element {
  const id = useId();
  const { elements } = screen;
  const now = inspection.element ? elements.indexOf(inspection.element) : -1;
  const touch = (element?: Element): void => sink && element && tap(sink, centreOf(screen, element));

  function onKeyDown(event: KeyboardEvent): void {
    const next = { Home: 0, End: elements.length - 1 }[event.key] ?? stepped(event.key, now, elements.length);
    const chosen = next !== undefined && elements[next];
    if (chosen) {
      inspection.choose(chosen);
      document.getElementById(`${id}-${next}`)?.scrollIntoView({ block: "nearest" });
    } else if (event.key === "Enter") touch(elements[now]);
    else if (event.key === "c" && (event.ctrlKey || event.metaKey) && inspection.element?.selector)
      copy(inspection.element.selector).catch(failed);
    else return;
    event.preventDefault();
  }

  return (
    <div class="stack tight">
      <div
        class="options"
        role="listbox"
        tabIndex={0}
        aria-label="Elements on the screen"
        aria-activedescendant={now < 0 ? undefined : `${id}-${now}`}
        onKeyDown={onKeyDown}
      >
        {elements.map((element, i) => (
          // biome-ignore lint/a11y/useKeyWithClickEvents lint/a11y/useFocusableInteractive: the list has the focus and takes the keys
          <div
            key={element.n}
            id={`${id}-${i}`}
            role="option"
            aria-selected={i === now}
            onClick={() => inspection.choose(element)}
            onDblClick={() => touch(element)}
          >
            <span style={{ paddingLeft: `${Math.min(element.depth, 6) * 12}px` }}>{labelOf(element)}</span>
            <span class="hint">{shortClass(element)}</span>
          </div>
        ))}
      </div>
      <p class="hint">
        {sink && (
          <>
            <kbd>Enter</kbd> taps.{" "}
          </>
        )}
        <kbd>Ctrl</kbd> <kbd>C</kbd> here, or <kbd>Alt</kbd> and a click on the screen, copies the selector.
      </p>
    </div>
  );
}

function Details({ element }: { element: Element }): JSX.Element {
  const states = [...flags.filter((flag) => element[flag]), ...(element.enabled ? [] : ["disabled"])];
  return (
    <Facts
      rows={[
        ["Selector", element.selector && <Copyable key="selector" text={element.selector} what="the selector" />],
        ["Text", element.text],
        ["Description", element.desc],
        ["Hint", element.hint],
        ["Id", element.id],
        ["Class", element.class],
        ["Bounds", element.bounds.join(", ")],
        [
          "State",
          states.length > 0 && (
            <span class="row tight">
              {states.map((state) => (
                <Tag key={state}>{state.replace("_", " ")}</Tag>
              ))}
            </span>
          ),
        ],
      ]}
    />
  );
}
