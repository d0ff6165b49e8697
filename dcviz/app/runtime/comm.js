// The browser's side of comm.py: a live page while the kernel can be reached, and else a summary.

const CHECK_MILLISECONDS = 250
const NOTES = {
  waiting: "The live page opens as soon as the kernel is free.",
  cut: "The connection to the kernel is lost. This is a still picture until it is back.",
  gone: "This is a still picture. Run the cell for the live page.",
}

function loadedBokeh(version) {
  const bokeh = window.dcvizBokeh?.[version] ?? window.Bokeh
  return bokeh?.version == version && bokeh.Panel ? bokeh : null
}

// The scripts attach themselves to `this`, so another library's Bokeh is left alone.
function loadBokeh(version, scripts) {
  const scope = {}
  for (const script of scripts) {
    const run = new Function("Bokeh", new TextDecoder().decode(script))
    run.call(scope, scope.Bokeh)
  }
  window.dcvizBokeh = {...window.dcvizBokeh, [version]: scope.Bokeh}
  window.Bokeh ??= scope.Bokeh
  return scope.Bokeh
}

const bytesOf = (view) => view.buffer.slice(view.byteOffset, view.byteOffset + view.byteLength)

class Output {
  constructor(model, el) {
    this.model = model
    this.kernel = model.widget_manager?.kernel // not every notebook program tells
    this.note = Object.assign(document.createElement("p"), {className: "dcviz-note", role: "status"})
    this.summary = document.createElement("div")
    this.stage = document.createElement("div")
    el.classList.add("dcviz-output")
    const hiding = document.createElement("style")
    hiding.textContent = `.${model.get("saved_class")} {display: none}`
    el.append(hiding, this.note, this.summary, this.stage)
    this.open()
  }

  send(kind, more = {}) {
    try {
      this.model.send({kind, view: this.view, ...more})
    } catch {
      this.end("gone")
    }
  }

  open() {
    this.end("waiting")
    this.view = Math.random().toString(36)
    this.send("open", {needs_scripts: loadedBokeh(this.model.get("bokeh_version")) == null})
  }

  // Take the live page away, and say why.
  end(state, words = NOTES[state]) {
    this.views?.clear()
    const documents = this.bokeh?.documents ?? []
    if (documents.includes(this.document)) documents.splice(documents.indexOf(this.document), 1)
    this.view = this.views = this.document = null
    this.state = state
    this.note.textContent = words
    this.note.hidden = this.summary.hidden = false
    this.showSummary()
  }

  showSummary() {
    if (!this.summary.hidden) this.summary.innerHTML = this.model.get("summary")
  }

  close() {
    if (this.view != null && this.state != "gone") this.send("close")
    this.end("gone")
  }

  checkKernel() {
    const {kernel} = this
    if (kernel == null || this.state == "gone") return
    const isReplaced = this.model.widget_manager.kernel !== kernel
    if (isReplaced || ["dead", "restarting", "autorestarting"].includes(kernel.status)) {
      this.end("gone")
    } else if (kernel.connectionStatus != "connected") {
      if (this.state != "cut") this.end("cut")
    } else if (this.state == "cut") {
      this.open()
    }
  }

  hear(message, buffers) {
    if (this.view == null) return
    if (message.kind == "roll call") return this.send("here")
    if (message.view != this.view) return
    if (message.kind == "page") this.showPage(JSON.parse(message.content), buffers)
    if (message.kind == "closed") this.open()
    if (message.kind == "failed") this.end("gone", `The page could not be built: ${message.cause}`)
    if (message.kind == "patch") {
      const named = new Map(message.buffers.map((name, i) => [name, bytesOf(buffers[i])]))
      const {document} = this
      // What changes while Bokeh builds its views may never show.
      const apply = () => document.apply_json_patch(JSON.parse(message.content), named)
      this.shown.then(() => document === this.document && apply())
    }
  }

  showPage(content, scripts) {
    const version = this.model.get("bokeh_version")
    this.bokeh = loadedBokeh(version) ?? loadBokeh(version, scripts)
    const document = (this.document = this.bokeh.require("document").Document.from_json(content))
    document.on_change((change) => document === this.document && this.sendChange(change), true)
    this.state = "live"
    this.shown = this.bokeh.embed.add_document_standalone(document, this.stage).then((views) => {
      if (document !== this.document) return views.clear()
      this.views = views
      this.note.hidden = this.summary.hidden = true
      this.summary.replaceChildren()
    })
  }

  sendChange(change) {
    const events = (change.events ?? [change]).filter((event) => change.sync && event.sync)
    if (events.length == 0) return
    const patch = this.document.create_json_patch(events)
    this.send("patch", {patch: JSON.stringify(patch, (_, value) => value?.to_base64?.() ?? value)})
  }

  // Figures read the theme's colours when they are painted.
  repaint() {
    for (const view of this.views?.all_views() ?? []) view.request_repaint?.()
  }
}

// The notebook takes plain keys for commands, such as "d d" to delete the cell.
function keepKey(event) {
  const runsCell = event.key == "Enter" && event.shiftKey
  if (!(event.ctrlKey || event.metaKey || event.altKey || runsCell)) event.stopPropagation()
}

function render({model, el}) {
  const output = new Output(model, el)
  model.on("msg:custom", (message, buffers) => output.hear(message, buffers))
  model.on("change:summary", () => output.showSummary())
  model.on("comm_live_update", () => output.end("gone"))
  el.addEventListener("keydown", keepKey)
  const checking = setInterval(() => output.checkKernel(), CHECK_MILLISECONDS)
  const theme = new MutationObserver(() => output.repaint())
  theme.observe(document.body, {attributeFilter: ["data-jp-theme-light", "data-vscode-theme-kind"]})
  return () => {
    clearInterval(checking)
    theme.disconnect()
    output.close()
  }
}

export default {render}
