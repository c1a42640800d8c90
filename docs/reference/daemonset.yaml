# Prints each node's profile to a pod's log. probe.md has the commands that go with it.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: wheelcheck-probe
spec:
  selector:
    matchLabels:
      app: wheelcheck-probe
  template:
    metadata:
      labels:
        app: wheelcheck-probe
    spec:
      # runtimeClassName: nvidia  # Where NVIDIA's container runtime is not the default one.
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 1
      tolerations:
        - operator: Exists  # GPU nodes are usually tainted.
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: probe
          # Use your workload's image: it decides the C library, the libraries and the Python.
          image: python:3.11-slim
          # A DaemonSet restarts a container that exits, so this one stays.
          command:
            - sh
            - -c
            - |
              for python in python3 python python2 /usr/libexec/platform-python; do
                command -v $python >/dev/null && break
              done
              $python /probe/probe.py --name "$NODE_NAME"
              while sleep 3600; do :; done
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            # Asks NVIDIA's runtime for nvidia-smi, without reserving a GPU.
            - name: NVIDIA_VISIBLE_DEVICES
              value: all
            - name: NVIDIA_DRIVER_CAPABILITIES
              value: compute,utility
          resources:
            requests:
              cpu: 10m
              memory: 32Mi
            limits:
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: script
              mountPath: /probe
              readOnly: true
      volumes:
        - name: script
          configMap:
            name: wheelcheck-probe
