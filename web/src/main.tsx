import "uplot/dist/uPlot.min.css";
import "./styles/base.css";
import "./styles/parts.css";
import "./styles/views.css";

import { render } from "preact";
import { resume } from "./api/session";
import { App } from "./app";

resume();
const root = document.getElementById("app");
if (root) render(<App />, root);
