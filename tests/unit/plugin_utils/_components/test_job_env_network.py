from support.fleet import plan, problems


def port(device, rate=400, gid=3, **more):
    usual = {"port": 1, "active": True, "management": False, "driver": "mlx5_core", "link_layer": "Ethernet"}
    return {**usual, "device": device, "rate_gbps": rate, "gid_index": gid, **more}


def test_the_hca_list_has_the_nodes_own_data_ports_and_the_gid_only_when_asked():
    def planned(ports, **settings):
        return plan({"rdma.ports": ports}, gpufabric_components="job_env", **settings)

    ports = [port("mlx5_0"), port("mlx5_1", rate=100), port("mlx5_2", active=False), port("mlx5_3")]
    variables = planned(ports).node.steps["job_env"].inputs["variables"]
    assert (variables["NCCL_IB_HCA"], variables["NCCL_IB_GID_INDEX"]) == ("=mlx5_0:1,mlx5_3:1", None)
    assert planned(ports, job_env_gid_index="yes").node.steps["job_env"].inputs["variables"]["NCCL_IB_GID_INDEX"] == "3"
    assert problems(planned([*ports, port("mlx5_4", gid=5)], job_env_gid_index=True)) == {
        "gid_index_differs": "warning"
    }
    assert problems(plan({"job_env.slurmd_memlock": "8388608"}, gpufabric_components="job_env")) == {
        "slurmd_memlock": "warning"
    }
