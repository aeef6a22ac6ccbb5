import { Plus, Smartphone } from "lucide-preact";
import type { JSX } from "preact";
import { openAttach, openCreate } from "../../actions/create";
import { can } from "../../api/session";
import { Button } from "../../ui/Button";
import { Empty } from "../../ui/State";

export function NoAndroids(): JSX.Element {
  const next = can("farm")
    ? "Create containers, attach phones, or try the farm on simulated Androids, which need nothing installed."
    : "Your token reaches none. Ask the farm's owner to create some, or for a token that reaches them.";
  return (
    <div class="card">
      <Empty icon={Smartphone} title="No Androids yet" next={next}>
        <Button kind="primary" needs="farm" icon={Plus} label="Create" onClick={openCreate} />
        <Button needs="admin" label="Attach phones" onClick={openAttach} />
      </Empty>
    </div>
  );
}
