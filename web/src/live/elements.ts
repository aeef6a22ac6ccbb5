import type { Element, Screen } from "../api/schema";
import type { Point } from "./touch";

type Size = Pick<Screen, "width" | "height">;

/** An element's edges as parts of the screen. */
function edges({ width, height }: Size, { bounds: [left = 0, top = 0, right = 0, bottom = 0] }: Element) {
  return { left: left / width, top: top / height, right: right / width, bottom: bottom / height };
}

/** The style that lays a box over an element. */
export function boxOf(screen: Size, element: Element): Record<string, string> {
  const { left, top, right, bottom } = edges(screen, element);
  return { left: `${left * 100}%`, top: `${top * 100}%`, width: `${(right - left) * 100}%`, height: `${(bottom - top) * 100}%` };
}

/** The style that sets a label beside an element, on the side that has more room. */
export function besideOf(screen: Size, element: Element): Record<string, string> {
  const { left, top, right, bottom } = edges(screen, element);
  const from = (part: number): string => `calc(${Math.min(Math.max(part, 0), 0.9) * 100}% + 4px)`;
  return {
    ...(left <= 1 - right ? { left: from(left), right: "4px" } : { right: from(1 - right), left: "4px", textAlign: "right" }),
    ...(top <= 1 - bottom ? { top: from(bottom) } : { bottom: from(1 - top) }),
  };
}

export function centreOf(screen: Size, element: Element): Point {
  const { left, top, right, bottom } = edges(screen, element);
  return { x: (Math.max(left, 0) + Math.min(right, 1)) / 2, y: (Math.max(top, 0) + Math.min(bottom, 1)) / 2 };
}

/** The last element, and so the topmost, that holds a point. */
export function elementAt(screen: Screen, { x, y }: Point): Element | undefined {
  return screen.elements.findLast((element) => {
    const { left, top, right, bottom } = edges(screen, element);
    return x >= left && x < right && y >= top && y < bottom;
  });
}

export const shortClass = (element: Element): string => element.class.slice(element.class.lastIndexOf(".") + 1);
export const shortId = (element: Element): string => element.id.slice(element.id.indexOf("/") + 1);
export const labelOf = (element: Element): string =>
  element.text || element.desc || element.hint || shortId(element) || shortClass(element);
