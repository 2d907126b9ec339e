import { act, state } from "./board.js";
import { $, api } from "./lib.js";

function onSubmit(selector, work) {
  $(selector).onsubmit = (event) => {
    event.preventDefault();
    act(async () => {
      await work();
      $(selector).reset();
    });
  };
}

onSubmit("#sign-in", async () => {
  const session = await api("POST", "/session", { name: $("#name").value });
  state.me = session.user;
});

onSubmit("#new-task", () => api("POST", "/tasks", { title: $("#title").value }));

$("#sign-out").onclick = () =>
  act(async () => {
    await api("DELETE", "/session");
    state.me = null;
  });

act(async () => {
  state.me = (await api("GET", "/session")).user;
});
