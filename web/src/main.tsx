import { render } from "preact";
import "./styles/index.css";
import { App } from "./shell/App";
import { begin } from "./shell/begin";

begin();
render(<App />, document.getElementById("app") as HTMLElement);
