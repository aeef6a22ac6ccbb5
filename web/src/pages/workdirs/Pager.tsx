import type { JSX } from "preact";
import { Button } from "../../ui/Button";

type Link = string | false | undefined;

/** The links to the other pages of a list or a text. With none it shows nothing. */
export function Pager({ first, previous, next }: { first: Link; previous: Link; next: Link }): JSX.Element | null {
  if (!first && !next) return null;
  return (
    <nav class="row pager" aria-label="More of this">
      {first && first !== previous && <Button label="First page" href={first} />}
      {previous && <Button label="Previous page" href={previous} />}
      {next && <Button label="Next page" href={next} />}
    </nav>
  );
}
