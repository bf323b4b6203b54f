// The tree folds by itself; this adds the buttons for all of it.
function unfold(open) {
  document.querySelectorAll(".tree details details").forEach((node) => (node.open = open));
  document.querySelector(".tree > details")?.setAttribute("open", "");
}
document.getElementById("unfold").onclick = () => unfold(true);
document.getElementById("fold").onclick = () => unfold(false);
document.querySelector(".controls").hidden = false;
