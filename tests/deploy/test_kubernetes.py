"""deploy/k8s: accepted by a real API server, and run as plain processes from the Dockerfile's installation."""

import json
import shutil
import ssl
import subprocess
from functools import partial

import grpc
import httpx
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from deploy.containers import (
    K8S,
    SERVICES,
    Container,
    Image,
    TrialS3,
    environment_of,
    listing,
    pod_of,
    rendered,
    run,
    suite,
)
from manual import PAGES, blocks, commands
from servers import Server, free_ports, program
from support import ROOT

TOKEN = "token-for-the-test"
TRIAL_SECRET = {"STOOK_TOKEN": TOKEN, "TRIAL_PASSWORD": "pass-word-2"}


class Etcd(Server):
    def prepare(self):
        self.url, peer = (f"http://127.0.0.1:{port}" for port in free_ports(2))
        options = f"--data-dir=data --listen-client-urls={self.url} --advertise-client-urls={self.url}"
        options += f" --listen-peer-urls={peer} --initial-advertise-peer-urls={peer} --initial-cluster=default={peer}"
        return [program("etcd", "etcd"), *options.split()]

    def probe(self):
        httpx.get(f"{self.url}/health", trust_env=False).raise_for_status()


class ApiServer(Server):
    """With no controllers and no nodes: it judges objects and stores them."""

    def __init__(self, etcd):
        self.etcd = etcd

    def prepare(self):
        [port] = free_ports(1)
        self.url, self.authority = f"https://127.0.0.1:{port}", self.folder / "certs/apiserver.crt"
        run(program("openssl", "openssl"), "genrsa", "-out", self.folder / "accounts.key", "2048")
        (self.folder / "tokens.csv").write_text(f"{TOKEN},admin,1,system:masters\n")
        (self.folder / "kubeconfig").touch()
        options = f"--etcd-servers={self.etcd.url} --bind-address=127.0.0.1 --advertise-address=127.0.0.1"
        options += f" --secure-port={port} --endpoint-reconciler-type=none --cert-dir=certs"
        options += " --token-auth-file=tokens.csv --authorization-mode=RBAC --service-cluster-ip-range=10.96.0.0/24"
        options += " --service-account-issuer=https://localhost --service-account-key-file=accounts.key"
        options += " --service-account-signing-key-file=accounts.key"
        return [program("kube-apiserver", "kubernetes-server"), *options.split()]

    def probe(self):
        trust, headers = ssl.create_default_context(cafile=self.authority), {"Authorization": f"Bearer {TOKEN}"}
        httpx.get(f"{self.url}/readyz", verify=trust, headers=headers, trust_env=False).raise_for_status()

    def kubectl(self, *arguments, **options):
        command = [program("kubectl", "kubernetes-client"), f"--server={self.url}", f"--token={TOKEN}"]
        command += [f"--certificate-authority={self.authority}", "--warnings-as-errors", *arguments]
        environment = {"HOME": str(self.folder), "KUBECONFIG": str(self.folder / "kubeconfig")}
        return subprocess.run(command, capture_output=True, text=True, env=environment, timeout=120, **options)


def test_an_api_server_accepts_the_base_and_each_overlay(tmp_path):
    page, mine = "docs/deploying.md", shutil.copytree(K8S, tmp_path / "deploy/k8s") / "mine"
    mine.mkdir()
    (mine / "kustomization.yaml").write_text(blocks(page, "yaml")[0] + "components: [../inputs-volume]\n")
    (tmp_path / "stook.env").write_text(f"STOOK_TOKEN={TOKEN}\n")
    shutil.copytree(K8S / "trial/project", tmp_path / "my-project")
    with Etcd() as etcd, ApiServer(etcd) as api:
        for words in commands(page, "kubectl", in_steps=True):
            if not {"wait", "port-forward"} & set(words):  # no pod starts here
                done = api.kubectl(*words, cwd=tmp_path)
                assert (done.returncode, done.stderr) == (0, "")
        [edit] = [words for words in commands(page, "kubectl") if "|" in words]
        made = api.kubectl(*edit[: edit.index("|")], cwd=tmp_path).stdout
        assert "replaced" in api.kubectl(*edit[edit.index("|") + 2 :], input=made).stdout
        assert api.kubectl("delete", "-n", "stook", "job/migrate", "configmap/stook-project").returncode == 0

        for folder in (K8S, K8S / "trial"):
            applied = api.kubectl("apply", "-k", folder)
            assert (applied.returncode, applied.stderr) == (0, "")
            assert len(applied.stdout.splitlines()) == len(rendered(folder))
            # As its time to live would.
            assert api.kubectl("delete", "-n", "stook", "job/migrate").returncode == 0

        careless = rendered(K8S)["Deployment", "loader"]
        del pod_of(careless)[1]["securityContext"]
        refused = api.kubectl("apply", "-f", "-", input=json.dumps(careless))
        assert refused.returncode == 1
        assert 'would violate PodSecurity "restricted' in refused.stderr


@pytest.mark.parametrize("folder", [K8S, K8S / "trial"], ids=["base", "trial"])
def test_pods_are_confined_and_every_reference_finds_its_pods(folder):
    objects = rendered(folder)
    workloads = {name: each for (_, name), each in objects.items() if "template" in each.get("spec", {})}
    assert workloads.keys() >= {*SERVICES, "migrate"}
    for workload in workloads.values():
        pod, container = pod_of(workload)
        assert container["securityContext"]["readOnlyRootFilesystem"] is True
        assert pod["automountServiceAccountToken"] is False
        assert container["resources"]["requests"].keys() == {"cpu", "memory"}
        assert "memory" in container["resources"]["limits"]

    def selected(labels):
        found = {name: each["spec"]["template"]["metadata"]["labels"] for name, each in workloads.items()}
        return {name for name, has in found.items() if labels.items() <= has.items()}

    for (kind, name), each in objects.items():
        if kind == "Service":
            assert selected(each["spec"]["selector"]) == {name}
    for name in SERVICES:
        assert selected(objects["PodDisruptionBudget", name]["spec"]["selector"]["matchLabels"]) == {name}
        scaling = objects["HorizontalPodAutoscaler", name]["spec"]
        assert scaling["scaleTargetRef"]["name"] == name
        memory = pod_of(workloads[name])[1]["resources"]["limits"]["memory"].replace("Gi", " GiB")
        told = f"| {name} | {scaling['minReplicas']} to {scaling['maxReplicas']} | {memory} |"
        assert folder != K8S or told in PAGES["docs/deploying.md"]
    assert selected(objects["NetworkPolicy", "to-servers"]["spec"]["podSelector"]["matchLabels"]) == {
        *SERVICES,
        "migrate",
    }
    assert objects["Service", "loader"]["spec"]["clusterIP"] == "None"


def passes(probe, named_ports, process):
    try:
        if check := probe.get("grpc"):
            with grpc.insecure_channel(
                f"127.0.0.1:{process.ports[check['port']]}", [("grpc.enable_http_proxy", 0)]
            ) as channel:
                request = health_pb2.HealthCheckRequest(service=check.get("service", ""))
                reply = health_pb2_grpc.HealthStub(channel).Check(request, timeout=probe["timeoutSeconds"])
            return reply.status == reply.SERVING
        check = probe["httpGet"]
        url = f"http://127.0.0.1:{process.ports[named_ports[check['port']]]}{check['path']}"
        return httpx.get(url, timeout=probe["timeoutSeconds"], trust_env=False).is_success
    except (grpc.RpcError, httpx.HTTPError):
        return False


def project_volume(files, folder):
    """Laid out as the kubelet does, with links through a hidden folder."""
    (folder / "..first").mkdir(parents=True)
    (folder / "..data").symlink_to("..first")
    for name, content in files.items():
        (folder / "..first" / name).write_text(content)
        (folder / name).symlink_to(f"..data/{name}")
    return folder


def test_the_image_and_the_manifests_make_a_suite_that_syncs(tmp_path, postgres, s3, nats):
    objects = rendered(K8S)
    secret = {"STOOK_TOKEN": TOKEN} | postgres.new_place() | s3.new_place() | nats.new_place()
    files = rendered(K8S / "trial")["ConfigMap", "stook-project"]["data"]
    config_maps = {"stook-project": project_volume(files, tmp_path / "project")}
    image = Image.built(tmp_path / "image", plugins=[ROOT / "examples/stook-glossary"])
    installed = listing(tmp_path / "image")

    containers = {}
    for kind, name in [("Job", "migrate"), *(("Deployment", name) for name in SERVICES)]:
        pod, container = pod_of(objects[kind, name])
        assert "{runAsUser}:{runAsGroup}".format_map(pod["securityContext"]) == image.settings["USER"]
        volumes = {v["name"]: None if "emptyDir" in v else config_maps[v["configMap"]["name"]] for v in pod["volumes"]}
        mounts = {mount["mountPath"]: volumes[mount["name"]] for mount in container["volumeMounts"]}
        ports = {port["name"]: port["containerPort"] for port in container.get("ports", [])}
        stages = ("startup", "liveness", "readiness") if name in SERVICES else ()
        probes = [partial(passes, container[f"{stage}Probe"], ports) for stage in stages]
        containers[name] = Container(container["args"], environment_of(container, objects, secret), mounts, probes)

    def command(*arguments):
        return Container(list(arguments), {"STOOK_URL": "", "STOOK_TOKEN": TOKEN}, {"/state": None, "/tmp": None})

    with suite(image, containers, tmp_path / "pods", {}) as finish:
        assert finish(command("sync")) == "people: changed, version 1: 4 quads added, 0 removed\n"
        names = finish(command("query", "SELECT ?name { [] rdfs:label ?name } ORDER BY ?name", "--format", "csv"))
        assert "format glossary of stook-glossary" in finish(command("plugins", "glossary"))
        assert names.splitlines() == ["name", "Ida Thornquill", "Omar Fennwhistle"]
    assert listing(tmp_path / "image") == installed


def test_the_trial_points_the_services_at_its_servers_and_makes_its_bucket():
    objects = rendered(K8S / "trial")
    for workload in [("Job", "migrate"), *(("Deployment", name) for name in SERVICES)]:
        client = environment_of(pod_of(objects[workload])[1], objects, TRIAL_SECRET)
        assert client["STOOK_DATABASE_URL"] == "postgresql://stook:pass-word-2@postgres:5432/stook"
        assert client["STOOK_NATS_URL"] == "nats://stook:pass-word-2@nats:4222"

    _, server = pod_of(objects["StatefulSet", "s3"])
    hook = server["lifecycle"]["postStart"]["exec"]["command"]
    with TrialS3(server["command"][1:], environment_of(server, objects, TRIAL_SECRET), hook) as s3:
        s3.assert_serves(client)
