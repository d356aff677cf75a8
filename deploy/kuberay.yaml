# A cluster on Kubernetes, for the KubeRay operator. See docs/cluster.md.
#
#   docker build -f deploy/Dockerfile --build-arg EXTRAS=cluster -t streamscene:cluster .
#   streamscene keys --dir keys
#   kubectl create secret generic streamscene-ray --from-literal=token="$(openssl rand -hex 32)"
#   kubectl create secret generic streamscene-site --from-file=keys/server.key_secret --from-file=keys/client.key \
#       --from-literal=web-token="$(openssl rand -hex 32)" --from-literal=camera-password=...
#   kubectl apply -f deploy/kuberay.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: streamscene
data:
  site.toml: |
    state = "/var/lib/streamscene/state"

    [bus]
    publish = "tcp://0.0.0.0:5555"
    replay_port = 5556
    key = "secrets/server.key_secret"
    allow = ["secrets/client.key"]

    [web]
    address = "0.0.0.0:8650"
    token_file = "secrets/web-token"
    hosts = ["streamscene"]

    [cameras.door]
    source = "rtsp://viewer:${file:secrets/camera-password}@door.example/stream"
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: streamscene
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 20Gi
---
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: streamscene
  annotations:
    # `streamscene node` in place of `ray start`, which reports to the outside even with reporting off.
    ray.io/overwrite-container-cmd: "true"
spec:
  rayVersion: "2.61.0"
  headGroupSpec:
    rayStartParams: {}
    template:
      spec:
        # The hub joins through the head's own Ray processes: it must see them, and their sockets in /tmp.
        shareProcessNamespace: true
        automountServiceAccountToken: false
        securityContext: &pod
          runAsNonRoot: true
          runAsUser: 10001
          runAsGroup: 10001
          fsGroup: 10001
          fsGroupChangePolicy: OnRootMismatch
          seccompProfile: {type: RuntimeDefault}
        containers:
          - name: head
            image: &image streamscene:cluster
            command: [streamscene]
            args: [node, "$(POD_IP):6379", --head]
            env: &env
              - name: POD_IP
                valueFrom: {fieldRef: {fieldPath: status.podIP}}
              - name: RAY_AUTH_TOKEN
                valueFrom: {secretKeyRef: {name: streamscene-ray, key: token}}
              # For KubeRay's init container, which runs Ray's own command. Ours set these themselves.
              - {name: RAY_AUTH_MODE, value: token}
              - {name: RAY_USAGE_STATS_ENABLED, value: "0"}
              - {name: RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER, value: "0"}
            ports:
              - {name: gcs-server, containerPort: 6379}
            # KubeRay's own probes ask the dashboard, which does not run.
            readinessProbe: {tcpSocket: {port: 6379}}
            livenessProbe: {tcpSocket: {port: 6379}, initialDelaySeconds: 60}
            resources:
              requests: {cpu: "1", memory: 2Gi}
              limits: {memory: 2Gi}
            securityContext: &container
              allowPrivilegeEscalation: false
              readOnlyRootFilesystem: true
              capabilities: {drop: [ALL]}
            volumeMounts:
              - {name: tmp, mountPath: /tmp}
          - name: hub
            image: *image
            # It ends if it starts before the head is up, and Kubernetes starts it again.
            command: [streamscene]
            args: [run, --config, /etc/streamscene/site.toml, --cluster, "$(POD_IP):6379"]
            env: *env
            startupProbe: {httpGet: {path: /healthz, port: 8650}, failureThreshold: 30}
            livenessProbe: {httpGet: {path: /healthz, port: 8650}, timeoutSeconds: 5, failureThreshold: 6}
            resources:
              requests: {cpu: "2", memory: 2Gi}
              limits: {memory: 2Gi}
            securityContext: *container
            volumeMounts:
              - {name: tmp, mountPath: /tmp}
              - {name: state, mountPath: /var/lib/streamscene}
              - {name: site, mountPath: /etc/streamscene, readOnly: true}
        volumes:
          - {name: tmp, emptyDir: {}}
          - {name: state, persistentVolumeClaim: {claimName: streamscene}}
          - name: site
            projected:
              sources:
                - configMap: {name: streamscene}
                - secret:
                    name: streamscene-site
                    items:
                      - {key: server.key_secret, path: secrets/server.key_secret}
                      - {key: client.key, path: secrets/client.key}
                      - {key: web-token, path: secrets/web-token}
                      - {key: camera-password, path: secrets/camera-password}
  workerGroupSpecs:
    - groupName: cameras
      replicas: 2
      minReplicas: 1
      maxReplicas: 100
      rayStartParams: {}
      template:
        spec:
          # So that the pod's own first process reaps the workers of actors that were ended.
          shareProcessNamespace: true
          automountServiceAccountToken: false
          securityContext: *pod
          topologySpreadConstraints:
            - maxSkew: 1
              topologyKey: kubernetes.io/hostname
              whenUnsatisfiable: ScheduleAnyway
              labelSelector: {matchLabels: {ray.io/cluster: streamscene, ray.io/group: cameras}}
          containers:
            - name: node
              image: *image
              # Keep these two in step with `resources`, less 1 GB for Ray itself.
              command: [streamscene]
              args: [node, "streamscene-head-svc:6379", --cores, "8", --megabytes, "16000"]
              env: *env
              # The command itself ends when one of Ray's processes does.
              readinessProbe: &alive {exec: {command: ["true"]}, periodSeconds: 60}
              livenessProbe: *alive
              resources:
                requests: {cpu: "8", memory: 16Gi}
                limits: {memory: 16Gi}
              securityContext: *container
              volumeMounts:
                - {name: tmp, mountPath: /tmp}
                - {name: cache, mountPath: /var/cache/streamscene}
          volumes:
            - {name: tmp, emptyDir: {}}
            - {name: cache, emptyDir: {}}
---
# The one address of subscribers and of the monitor.
apiVersion: v1
kind: Service
metadata:
  name: streamscene
spec:
  selector: {ray.io/cluster: streamscene, ray.io/node-type: head}
  ports:
    - {name: feed, port: 5555}
    - {name: replay, port: 5556}
    - {name: web, port: 8650}
---
# Ray's ports are for the cluster's own pods.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: streamscene
spec:
  podSelector: {matchLabels: {ray.io/cluster: streamscene}}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: {matchLabels: {ray.io/cluster: streamscene}}
    - ports: [{port: 5555}, {port: 5556}, {port: 8650}]
