apiVersion: v2
name: kerneljudge
description: A self-hosted judge for GPU kernel contests
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.27.0-0"
