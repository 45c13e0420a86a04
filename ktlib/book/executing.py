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
START_AFRESH = "import os; os.chdir({!r}); get_ipython().reset(new_session=False)"
ASK_WHAT_WAS_USED = "import sys; print(getattr(sys.modules.get('ktlib.book.notebook'), 'used', list)())"


def execute_chapters(chapters: list[Path], run: Run, parameters: dict[str, Any]) -> dict[Path, Notebook]:
    """Run chapters side by side. One is run again only if it, ktlib or a setting that it read has changed."""
    # papermill warns of each parameter that a chapter does not assign; Settings has checked them all.
    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    public = {name: value for name, value in run.public_settings().items() if name in parameters}
    with tempfile.TemporaryDirectory(prefix="ktlib-", ignore_cleanup_errors=True) as folder:
        kernels, pool = Kernels(Path(folder)), ThreadPoolExecutor(min(joblib.cpu_count(), 8))
        try:
            jobs = {pool.submit(_chapter, path, run, parameters, kernels): path for path in chapters}
            for done, job in enumerate(as_completed(jobs), 1):
                job.result()
                report("Chapters", done, len(jobs))
        finally:
            kernels.kill()
            pool.shutdown(cancel_futures=True)
            kernels.tidy_up()
    return {path: _with_parameters(job.result(), public) for job, path in jobs.items()}


class Kernels:
    """A kernel of the running interpreter for each thread, whatever kernelspecs are installed.

    Chapters take turns in them, because importing the libraries takes longer than most chapters do.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._running: dict[int, KernelManager] = {}
        self._lock, self._stopped = threading.Lock(), False

    def own(self) -> KernelManager:
        with self._lock:
            if self._stopped:
                raise BuildError("The build was stopped.")
            if threading.get_ident() not in self._running:
                self._running[threading.get_ident()] = self._start(Path(tempfile.mkdtemp(dir=self.folder)))
            return self._running[threading.get_ident()]

    def kill(self) -> None:
        """Any chapter that is still running then fails, and its thread ends."""
        with self._lock:
            self._stopped = True
            for manager in self._running.values():
                if process := getattr(manager.provisioner, "process", None):
                    process.kill()

    def tidy_up(self) -> None:
        for manager in self._running.values():
            manager.shutdown_kernel(now=True)

    @staticmethod
    def _start(folder: Path) -> KernelManager:
        manager = KernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), kernel_name="python3")
        manager.client_class = "jupyter_client.asynchronous.AsyncKernelClient"
        if os.name == "posix":  # no port to race for
            manager.transport, manager.ip = "ipc", str(folder / "k")
        variables = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "IPYTHONDIR": str(folder / ".ipython")}
        manager.start_kernel(
            cwd=folder, env=os.environ | variables, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        return manager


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
    folder, staged = Path(tempfile.mkdtemp(dir=kernels.folder)), copy.deepcopy(notebook)
    staged.cells.insert(0, nbformat.v4.new_code_cell(START_AFRESH.format(str(folder))))
    staged.cells.append(nbformat.v4.new_code_cell(ASK_WHAT_WAS_USED))
    nbformat.write(staged, folder / "chapter.ipynb")
    try:
        ran = papermill.execute_notebook(
            folder / "chapter.ipynb", None, parameters, progress_bar=False, kernel_name="python3", km=kernels.own()
        )
    except papermill.PapermillExecutionError as error:
        raise BuildError(
            f"The chapter {name} failed in this cell:\n{error.source}\n{error.ename}: {error.evalue}"
        ) from None
    except RuntimeError as error:
        raise BuildError(f"The chapter {name} lost its kernel ({error}). It may have run out of memory.") from None
    _, *cells, answer = (cell for cell in ran.cells if "injected-parameters" not in cell.metadata.get("tags", ()))
    for number, (cell, result) in enumerate(zip(notebook.cells, cells, strict=True)):
        cell.id = f"cell-{number}"
        if cell.cell_type == "code":
            # Warnings name local paths, so they go to the terminal and not into the book.
            for output in result.outputs:
                if output.get("name") == "stderr":
                    print(f"Warning in {name}: {output.text}", file=sys.stderr)
            cell.outputs = [output for output in result.outputs if output.get("name") != "stderr"]
            for numbered in (cell, *(output for output in cell.outputs if "execution_count" in output)):
                numbered.execution_count = sum(earlier.cell_type == "code" for earlier in cells[: number + 1])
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
