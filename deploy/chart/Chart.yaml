apiVersion: v2
name: superfarm
description: A self-hosted farm of Androids, each a pod with its own network and kill switch.
type: application
version: 0.10.0
appVersion: 0.10.0
kubeVersion: ">=1.30.0-0"
