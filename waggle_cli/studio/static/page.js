// The viewer inside an exported page.
import { app } from "./app.js";
import { conversationsView } from "./conversations.js";
import { embedded } from "./embedded.js";
import { graphView } from "./graph.js";
import { startShell } from "./shell.js";

const page = JSON.parse(document.getElementById("memory").textContent);
app.ask = embedded(page);
startShell([graphView(), ...(page.turns.length ? [conversationsView()] : [])], { subtitle: "Exported page" });
