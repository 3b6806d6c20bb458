apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: websites.example.flotilla.dev
spec:
  group: example.flotilla.dev
  scope: Namespaced
  names: { kind: Website, plural: websites, singular: website }
  versions:
    - name: v1
      served: true
      storage: true
      subresources: { status: {} }
      additionalPrinterColumns:
        - { name: Ready, type: boolean, jsonPath: .status.ready }
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [image]
              properties:
                image: { type: string }
                replicas: { type: integer, minimum: 1, default: 2 }
            status:
              type: object
              properties:
                ready: { type: boolean }
                observedGeneration: { type: integer }
