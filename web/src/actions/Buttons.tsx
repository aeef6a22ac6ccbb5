import type { JSX } from "preact";
import type { Instance } from "../api/schema";
import { Button } from "../ui/Button";
import { Menu } from "../ui/Menu";
import { actionsFor } from "./menu";
import { powerActions } from "./power";

/** Start, stop and a menu of the rest. */
export function ActionButtons({ androids }: { androids: Instance[] }): JSX.Element {
  return (
    <>
      {powerActions(androids).map(({ label, icon, needs, run }) => (
        <Button key={label} label={label} icon={icon} needs={needs} onClick={run} />
      ))}
      <Menu label="Actions" actions={actionsFor(androids)} />
    </>
  );
}

/** All of them in one small menu, for a row or a tile. */
export function ActionMenu({ android }: { android: Instance }): JSX.Element | null {
  return <Menu bare label={`Actions for ${android.name}`} actions={[...powerActions([android]), ...actionsFor([android])]} />;
}
