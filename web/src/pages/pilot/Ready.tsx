import { Navigation, Smartphone } from "lucide-preact";
import type { ComponentChildren, JSX } from "preact";
import { useRef } from "preact/hooks";
import { api } from "../../api/client";
import { androids } from "../../api/farm";
import { type Query, useQuery } from "../../api/query";
import type { ModelList } from "../../api/schema";
import { href } from "../../lib/router";
import { Button } from "../../ui/Button";
import { Field } from "../../ui/Form";
import { Empty, Loaded } from "../../ui/State";

/** What every form of the Pilot begins with. */
export interface Ready {
  profiles: ModelList;
  /** One running Android, and a free one if there was any. */
  selector: string;
}

export const useProfiles = (): Query<ModelList> => useQuery(() => api.get("/api/ai/models"), { topics: ["models", "config"] });

export const modelChoices = ({ models }: ModelList): [string, string][] =>
  models.map(({ name, model }) => [name, name === model ? name : `${name} (${model})`]);

/** Shows a form once the farm has a model and a running Android, and until then says which it lacks. */
export function WhenReady({ children }: { children: (ready: Ready) => ComponentChildren }): JSX.Element {
  const query = useProfiles();
  const booted = androids.value.filter(({ state }) => state === "booted");
  // A form that is being filled in outlasts a restart of that Android.
  const first = useRef<number>(undefined);
  first.current ??= (booted.find(({ busy }) => !busy) ?? booted[0])?.id;
  return (
    <Loaded query={query}>
      {(profiles) =>
        profiles.models.length === 0 ? (
          <Empty icon={Navigation} title="No model yet" next="An admin adds a profile. Until then nothing calls a model.">
            <Button needs="admin" kind="primary" label="Go to Models" href={href("access", "models")} />
          </Empty>
        ) : first.current === undefined ? (
          <Empty icon={Smartphone} title="No Android is running" next="Start one for the model to work on.">
            <Button label="Go to the Androids" href={href("androids")} />
          </Empty>
        ) : (
          children({ profiles, selector: String(first.current) })
        )
      }
    </Loaded>
  );
}

export function ModelField({ ready: { profiles }, value }: { ready: Ready; value?: string }): JSX.Element {
  return <Field name="model" label="Model" value={value ?? profiles.default} choices={modelChoices(profiles)} />;
}
