policy: removed-volume-plugins.yaml
cases:
  - name: names each plugin and its release
    objects: &volumes
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          template:
            spec:
              volumes:
                - {name: site, gitRepo: {repository: example.com/site}}
                - {name: shared, glusterfs: {endpoints: gluster, path: shared}}
                - {name: scratch, emptyDir: {}}
      - {apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}, spec: {rbd: {image: disk}}}
      - {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: in-tree}, provisioner: kubernetes.io/rbd}
      - {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: csi}, provisioner: rbd.csi.ceph.com}
    matches:
      - {name: web, message: "site: gitRepo does not work from 1.33; shared: glusterfs does not work from 1.26"}
      - {name: disk, message: rbd does not work from 1.31}
      - {name: in-tree, message: rbd does not work from 1.31}

  - name: leaves out what still works in the target
    parameters: {target: "1.30"}
    objects: *volumes
    matches:
      - {name: web, message: "shared: glusterfs does not work from 1.26"}
