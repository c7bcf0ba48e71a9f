import json
import subprocess

from gpu.local import call, site


def test_the_health_check_finds_this_gpu_healthy_and_knows_its_serial_number(tmp_path):
    entry, _changed = site(tmp_path, "node_health")
    (own, *_others) = entry["facts"]["gpu_health"]["gpus"]
    serial = call("nvidia-smi", "--id=0", "--query-gpu=serial", "--format=csv,noheader").strip()
    assert (entry["status"], own["serial"] or "[N/A]") == ("ready", serial)
    assert own["recovery"] == "none" or "gpu_health.gpus.0.recovery" in entry["facts"]["unknown"]

    program = tmp_path / "prefix/bin/gpufabric-health"
    done = subprocess.run([program, "--json"], capture_output=True, text=True, check=False)
    print(own, done.stdout, (tmp_path / "prefix/logbook.json").read_text())
    assert (done.returncode, json.loads(done.stdout)["findings"]) == (0, [])
