import re
from pathlib import Path

from gpu.local import ONE_PE, call, site


def test_site_sets_up_an_nvshmem_that_runs(tmp_path):
    entry, changed = site(tmp_path, "nvshmem")
    assert (entry["status"], changed) == ("ready", 2)

    facts = entry["facts"]
    smi = call("nvidia-smi", "--id=0", "--query-gpu=compute_cap,driver_version", "--format=csv,noheader")
    capability, driver = smi.strip().split(", ")
    nvcc = Path(facts["toolkit"]["home"], "bin/nvcc")
    assert (facts["gpus"][0]["arch"], facts["driver"]["version"]) == (f"sm_{capability.replace('.', '')}", driver)
    assert facts["toolkit"]["version"] == re.search(r"release ([\d.]+)", call(nvcc, "--version"))[1]
    assert entry["peer_access"]["ipc"]["status"] == entry["peer_access"]["gpus"][0]["status"] == "ok"

    prefix = tmp_path / "prefix/nvshmem/current"
    build = [nvcc, "-rdc=true", f"-arch={facts['gpus'][0]['arch']}", Path(__file__).with_name("one_pe.cu")]
    link = [f"-L{prefix}/lib", "-lnvshmem_device", "-lnvshmem_host", f"-Xlinker=-rpath={prefix}/lib"]
    call(*build, f"-I{prefix}/include", *link, "-o", tmp_path / "one_pe")
    assert "arrived 42" in call(tmp_path / "one_pe", env=ONE_PE)

    assert site(tmp_path, "nvshmem")[1] == 0


def test_a_healthy_gpu_gives_no_false_alarm(tmp_path):
    entry, changed = site(
        tmp_path, "none", "-e", "{_gpufabric_run: {operation: verify}}", gpufabric_expect="length(gpus) >= `1`"
    )
    print(entry["facts"]["gpu_health"], entry["facts"]["host_health"], entry["facts"]["unknown"])
    assert (entry["findings"], changed) == ([], 0)
    assert entry["facts"]["gpu_health"]["gpus"]
