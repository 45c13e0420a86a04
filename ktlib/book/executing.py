"""From jupytext chapters to executed notebooks, through papermill."""

import copy
import json
import logging
import os
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any

import joblib
import jupytext
import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager

from ktlib.book.cache import remember, source_hash
from ktlib.book.run import Run
from ktlib.errors import BuildError
from ktlib.parallel import report

Notebook = nbformat.NotebookNode
ASK_WHAT_WAS_USED = "import sys; print(getattr(sys.modules.get('ktlib.book.notebook'), 'used', list)())"


def execute_chapters(chapters: list[Path], run: Run, parameters: dict[str, Any]) -> dict[Path, Notebook]:
    """Run chapters side by side. One is run again only if it, ktlib or a setting that it read has changed."""
    # papermill warns of each parameter that a chapter does not assign; Settings has checked them all.
    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    kernels = Kernels()
    public = {name: value for name, value in run.public_settings().items() if name in parameters}
    with ThreadPoolExecutor(min(joblib.cpu_count(), 8)) as pool:
        jobs = {pool.submit(_chapter, path, run, parameters, kernels): path for path in chapters}
        try:
            for done, job in enumerate(as_completed(jobs), 1):
                job.result()
                report("Chapters", done, len(jobs))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            kernels.close()
    return {path: _with_parameters(job.result(), public) for job, path in jobs.items()}


class Kernels:
    """Starts kernels of the running interpreter, whatever kernelspecs are installed, and can kill them all."""

    def __init__(self) -> None:
        self._running: list[KernelManager] = []
        self._lock, self._closed = threading.Lock(), False

    def start(self, folder: Path) -> KernelManager:
        manager = KernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), kernel_name="python3")
        manager.client_class = "jupyter_client.asynchronous.AsyncKernelClient"
        if os.name == "posix":  # no port to race for
            manager.transport, manager.ip = "ipc", str(folder / ".kernel")
        one_thread = {
            "OMP_NUM_THREADS": "1",
            "OPENBLAS_NUM_THREADS": "1",
            "IPYTHONDIR": str(folder / ".ipython"),
        }
        with self._lock:
            if self._closed:
                raise BuildError("The build was stopped.")
            manager.start_kernel(
                cwd=folder, env=os.environ | one_thread, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )
            self._running.append(manager)
        return manager

    def stop(self, manager: KernelManager) -> None:
        with self._lock:
            self._running.remove(manager)
        manager.shutdown_kernel(now=True)

    def close(self) -> None:
        """Kill the kernels. Each one's thread then fails, and tidies up."""
        with self._lock:
            self._closed = True
            for manager in self._running:
                if process := getattr(manager.provisioner, "process", None):
                    process.kill()


def _chapter(path: Path, run: Run, parameters: dict[str, Any], kernels: Kernels) -> Notebook:
    notebook = jupytext.read(path, fmt="md:myst")
    if not run.setting("solutions"):
        notebook.cells = [cell for cell in notebook.cells if "solution" not in cell.metadata.get("tags", ())]
    key = [source_hash(True), [(cell.source, json.dumps(cell.metadata)) for cell in notebook.cells]]
    try:
        return remember([key, run.state(remember(key, None))], None)
    except KeyError:
        executed, used = _execute(notebook, path.name, parameters, kernels)
    remember(key, lambda: used)
    return remember([key, run.state(used)], lambda: executed)


def _execute(notebook: Notebook, name: str, parameters: dict[str, Any], kernels: Kernels) -> tuple[Notebook, list[str]]:
    """The notebook with its outputs and nothing of this machine, and the settings that it read."""
    staged = copy.deepcopy(notebook)
    staged.cells.append(nbformat.v4.new_code_cell(ASK_WHAT_WAS_USED))
    with tempfile.TemporaryDirectory(prefix="ktlib-", ignore_cleanup_errors=True) as folder:
        nbformat.write(staged, Path(folder) / "chapter.ipynb")
        manager = kernels.start(Path(folder))
        try:
            ran = papermill.execute_notebook(
                Path(folder) / "chapter.ipynb",
                None,
                parameters,
                progress_bar=False,
                kernel_name="python3",
                km=manager,
            )
        except papermill.PapermillExecutionError as error:
            raise BuildError(
                f"The chapter {name} failed in this cell:\n{error.source}\n{error.ename}: {error.evalue}"
            ) from None
        except RuntimeError as error:
            raise BuildError(f"The chapter {name} lost its kernel ({error}). It may have run out of memory.") from None
        finally:
            kernels.stop(manager)
    *cells, answer = (cell for cell in ran.cells if "injected-parameters" not in cell.metadata.get("tags", ()))
    for number, (cell, result) in enumerate(zip(notebook.cells, cells, strict=True)):
        cell.id = f"cell-{number}"
        if cell.cell_type == "code":
            # Warnings name local paths, so they go to the terminal and not into the book.
            for output in result.outputs:
                if output.get("name") == "stderr":
                    print(f"Warning in {name}: {output.text}", file=sys.stderr)
            cell.outputs = [output for output in result.outputs if output.get("name") != "stderr"]
            cell.execution_count = result.execution_count
    notebook.metadata = {
        "kernelspec": notebook.metadata.kernelspec,
        "language_info": ran.metadata.language_info,
    }
    return notebook, json.loads(answer.outputs[0].text.replace("'", '"'))


def _with_parameters(notebook: Notebook, public: dict[str, Any]) -> Notebook:
    """Write this run's settings into the parameters cell, so that the notebook runs again as it ran here."""
    for cell in notebook.cells:
        if "parameters" in cell.metadata.get("tags", ()):
            cell.source += "".join(f"\n{name} = {value!r}" for name, value in public.items())
    return notebook
